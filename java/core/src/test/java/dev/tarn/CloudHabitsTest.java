package dev.tarn;

import static dev.tarn.Samples.rows;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tarn.testing.MockService;
import dev.tarn.testing.MockService.Answer;
import dev.tarn.testing.S3Front;
import dev.tarn.testing.S3Front.Fate;
import dev.tarn.testing.Server;
import dev.tarn.testing.Servers;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where real clouds differ from the servers that stand in for them. */
class CloudHabitsTest extends OnS3 {
  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void aRedirectToTheBucketsRegionIsFollowedOnceAtTheSameEndpoint(String library) {
    createElsewhere(1);
    TableOptions options = options("library", library);
    var direct = front.measure(() -> otherSession.open(uri, options));
    front.setRegion("eu-west-3");

    var redirected = front.measure(() -> session.open(uri, options));

    assertThat(redirected.requests()).isEqualTo(direct.requests() + 1);
    writeCopyAndDrop(uri + "-2/a (table)+é", options);
  }

  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void anOpenNeedsNoSecondListingToTrustItsManifest(String library) {
    createElsewhere(1);

    var traffic = front.measure(() -> session.open(uri, options("library", library)));
    assertThat(traffic.requests()).isEqualTo(1 + server.tripsToCheckVersion());
  }

  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void aPathMayHoldTheNamesOfErrors(String library) {
    writeCopyAndDrop(uri + "/SlowDown/InternalError", options("library", library));

    assertThat(session.stats().counters().get("store.http.failures")).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void aCopyThatFailsAfterItsAnswerBeganIsRetriedOrReported(String library) {
    createElsewhere(5);
    Table table = session.open(uri, options("library", library));
    var fates =
        new ConcurrentLinkedQueue<>(
            List.of(Fate.DENIED_UNDER_200, Fate.FAILED_UNDER_200, Fate.PASS));
    front.setRule(
        (method, target) -> {
          if (!method.equals("PUT") || !target.endsWith(".parquet")) {
            return Fate.PASS;
          }
          return fates.remove();
        });

    assertThatThrownBy(() -> table.copyTo(uri + "-copy")).hasMessageContaining("AccessDenied");
    table.copyTo(uri + "-copy");

    assertThat(otherSession.open(uri + "-copy", server.options()).verify().problems()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void aStoreWithoutBatchDeleteGetsSingleDeletes(String library) {
    front.setRule((method, target) -> target.contains("?delete") ? Fate.REFUSED : Fate.PASS);

    writeCopyAndDrop(uri, options("library", library, "aws_disable_bulk_delete", "true"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void aBucketOfS3ExpressIsKnownByItsNameAndItsWholeListingIsRead(String library) {
    try (var express = new MockService(CloudHabitsTest::listOldestFirst)) {
      TableOptions options = options("library", library, "aws_endpoint", express.url());

      assertThatThrownBy(() -> session.open("s3://b--usw2-az1--x-s3/t", options))
          .isInstanceOf(PermissionDeniedException.class);

      assertThat(express.requests()).last().matches(read -> read.target().endsWith("/97.manifest"));
    }
  }

  /** Lists versions 1 and 2 against the order of their names, and lets neither be read. */
  private static Answer listOldestFirst(MockService.Request request) {
    if (!request.target().contains("list-type")) {
      return new Answer(403, "");
    }
    String entry =
        "<Contents><Key>t/versions/999999/99/99/%s.manifest</Key><Size>9</Size>"
            + "<LastModified>2026-01-01T00:00:00Z</LastModified></Contents>";
    String entries =
        Stream.of("98", "97")
            .limit(request.target().matches(".*max-keys=1(&.*)?") ? 1 : 2)
            .map(entry::formatted)
            .collect(Collectors.joining());
    return new Answer(
        200,
        "<ListBucketResult><IsTruncated>false</IsTruncated>" + entries + "</ListBucketResult>");
  }

  @Test
  void tablesLiveOnAdlsGen2AndOnOneLake(@TempDir Path folder) throws Exception {
    Optional<Server> started = Servers.azurite(folder, true);
    assumeTrue(started.isPresent(), "Azurite can't be installed without npm");
    try (Server azurite = started.get();
        S3Front lake = new S3Front(azurite.port())) {
      lake.actAsDataLake();
      Map<String, String> storage = Servers.azureOptions(lake.port());
      String root = "az://" + Servers.CONTAINER;

      assertTablesAreFoundWhateverTheirNames(root + "/adls", storage);
      // The newest version is only sure if the directories before it leave it in the first page.
      assertThat(
              lake.measure(() -> otherSession.open(root + "/adls/sales0", storage))
                  .requests("comp=list"))
          .isEqualTo(1);
      assertADirectoryIsNotTakenForAFile(root + "/adls", storage);
      writeCopyAndDrop(root + "/life", TableOptions.of(storage));

      lake.setRule(
          (method, target) ->
              target.contains("comp=batch") || target.contains("startFrom")
                  ? Fate.REFUSED
                  : Fate.PASS);
      var oneLake = Samples.with(storage, "azure_use_fabric_endpoint", "true");
      writeCopyAndDrop(root + "/one lake", TableOptions.of(oneLake));
    }
  }

  @Test
  void anIcebergPublicationOnAzureHasTheSchemeThatItsReadersKnow(@TempDir Path folder)
      throws Exception {
    Optional<Server> started = Servers.azurite(folder, true);
    assumeTrue(started.isPresent(), "Azurite can't be installed without npm");
    try (Server azurite = started.get()) {
      Map<String, String> storage = Servers.azureOptions(azurite);
      String account = storage.get("azure_storage_account_name");
      String root = "abfss://" + Servers.CONTAINER + "@" + account + ".dfs.core.windows.net";
      String metadata = "/sales/iceberg/metadata/v1.metadata.json";

      assertThat(Samples.create(session, root + "/sales", storage, 2).publishIceberg())
          .isEqualTo(root + metadata);
      URI stored =
          URI.create(storage.get("azure_storage_endpoint") + "/" + Servers.CONTAINER + metadata);
      assertThat(stored.toURL().openStream())
          .asString(UTF_8)
          .contains(root + "/sales/iceberg")
          .doesNotContain("az://");
    }
  }

  private void assertTablesAreFoundWhateverTheirNames(String root, Map<String, String> storage) {
    List<String> names = List.of("sales", "sales-eu", "sales.old/2025", "sales0");
    names.forEach(name -> Samples.create(session, root + "/" + name, storage, 2));
    Table table = session.open(root + "/sales", storage);
    for (int epoch = 0; epoch < 2; epoch++) {
      table.ingest(rows(2 + epoch, 3 + epoch));
      table.maintain(Duration.ZERO);
    }
    table.ingest(rows(4, 5));

    assertThat(session.listTables(root, TableOptions.of(storage))).isEqualTo(names);
    assertThat(otherSession.open(root + "/sales", storage).count()).isEqualTo(5);
  }

  private void assertADirectoryIsNotTakenForAFile(String root, Map<String, String> storage) {
    Input folder =
        Input.files(
            List.of(root + "/sales-eu/data"),
            FileOptions.defaults().storage(TableOptions.of(storage)));

    assertThat(session.create("memory://imported", folder, null, TableOptions.defaults()).count())
        .isEqualTo(2);
  }
}
