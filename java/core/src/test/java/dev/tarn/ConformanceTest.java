package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.row;
import static dev.tarn.Samples.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tarn.testing.MockService;
import dev.tarn.testing.MockService.Answer;
import dev.tarn.testing.S3Server;
import dev.tarn.testing.Server;
import dev.tarn.testing.Servers;
import dev.tarn.testing.Threads;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The same work on each kind of store, against a real server. */
class ConformanceTest {
  enum Writable {
    DISK,
    MINIO,
    MINIO_THROUGH_OPENDAL,
    AZURITE
  }

  enum ReadOnly {
    WEBDAV,
    HTTP_WITH_WEBDAV,
    HTTP_WITH_INDEX_PAGES
  }

  private record Place(String uri, Map<String, String> options) {}

  @TempDir Path folder;
  private final Session session = Samples.newSession();
  private final List<Server> servers = new ArrayList<>();

  @AfterEach
  void close() {
    session.close();
    servers.forEach(Server::close);
  }

  private Server started(Optional<Server> server) {
    assumeTrue(server.isPresent(), "this server can't be installed without conda and npm");
    servers.add(server.get());
    return server.get();
  }

  private Place place(Writable store) throws Exception {
    if (store == Writable.DISK) {
      return new Place(folder.resolve("table").toString(), Map.of());
    } else if (store == Writable.AZURITE) {
      return new Place(
          "az://" + Servers.CONTAINER + "/a table",
          Servers.azureOptions(started(Servers.azurite(folder, false))));
    }
    assumeTrue(S3Server.shared().hasAtomicCreate(), "this S3 server has no atomic create");
    var probed = Samples.with(S3Server.shared().options(), "trust_create_if_absent", "false");
    return new Place(
        S3Server.newUri() + "/a table",
        Samples.with(probed, "library", store == Writable.MINIO ? "object_store" : "opendal"));
  }

  /** It has every kind of file, and one that is uploaded in parts. */
  private Table source() {
    Table table = Samples.create(session, "memory://source", Map.of(), 300);
    table.createIndex("vector", IndexOptions.of(IndexType.IVF_FLAT));
    table.createTag("indexed");
    table.upsert(List.of(Row.of(Map.of("id", id(0), "image", blob()))));
    table.ingest(rows(300, 302));
    return table;
  }

  private static byte[] blob() {
    byte[] blob = new byte[9 << 20];
    new Random(1).nextBytes(blob);
    return blob;
  }

  private static void assertHoldsTheSource(Table table) {
    assertThat(table.count()).isEqualTo(302);
    assertThat(table.getAll(List.of(id(7), id(301), "missing")))
        .containsExactly(Optional.of(row(7)), Optional.of(row(301)), Optional.empty());
    assertThat(table.getBlob(id(0), "image").orElseThrow()).isEqualTo(blob());
    assertThat(table.search("vector", new float[] {299.9f, 1}).limit(2).select("n").rows())
        .map(row -> row.getLong("n"))
        .containsExactly(300L, 299L);
    assertThat(table.verify().problems()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void aTableLivesItsWholeLife(Writable store) throws Exception {
    Place place = place(store);
    TableOptions options = TableOptions.of(place.options());
    assertThatThrownBy(() -> session.open(place.uri(), options))
        .isInstanceOf(TableNotFoundException.class);
    source().copyTo(place.uri(), options);
    Table table = session.open(place.uri(), options);
    assertHoldsTheSource(table);
    assertThatThrownBy(() -> Samples.create(session, place.uri(), place.options(), 1))
        .isInstanceOf(TableExistsException.class);
    table.copyTo(place.uri() + " copy");
    assertHoldsTheSource(session.open(place.uri() + " copy", options));

    Threads.race(
        4,
        writer -> {
          try (Session own = Samples.newSession()) {
            Table racing = own.open(place.uri(), options);
            racing.ingest(List.of(row(400 + writer)));
            racing.update().compute("n", "n + 1").where("id = ?", id(7)).run();
          }
        });
    assertThat(table.count("n >= 400 OR n = 11")).isEqualTo(6);

    table.delete("n < 100");
    table.deleteTag("indexed");
    table.compact();
    assertThat(table.maintain(Duration.ZERO).cleanup().generations()).isEqualTo(5);
    assertThat(table.cleanupDryRun(Duration.ZERO).bytes()).isZero();
    assertThat(table.verify())
        .matches(report -> report.isSound() && report.baseRows() == 206 && report.versions() == 2);
    session.drop(place.uri(), options);
    assertThat(Samples.create(session, place.uri(), place.options(), 1).count()).isEqualTo(1);
  }

  @ParameterizedTest
  @EnumSource(names = "DISK", mode = EnumSource.Mode.EXCLUDE)
  void aWrongSecretBucketOrEndpointIsNamedWithoutMarkup(Writable store) throws Exception {
    Place place = place(store);
    boolean isAzure = store == Writable.AZURITE;
    String secret = "bm90LXRoZS1zZWNyZXQ=";
    var wrongSecret =
        Samples.with(
            place.options(),
            isAzure ? "azure_storage_account_key" : "aws_secret_access_key",
            secret);
    String nowhere = "127.0.0.1:" + Server.freePort();
    var wrongEndpoint =
        Samples.with(
            Samples.with(place.options(), "retry_timeout", "200ms"),
            isAzure ? "azure_storage_endpoint" : "aws_endpoint",
            "http://" + nowhere);

    assertThatThrownBy(() -> session.open(place.uri(), wrongSecret))
        .isInstanceOf(PermissionDeniedException.class)
        .hasMessageContaining(isAzure ? "credentials" : "the secret key is not")
        .hasMessageNotContainingAny("<", secret);
    assertThatThrownBy(
            () -> session.open(place.uri().replace("://tarn", "://nobucket"), place.options()))
        .isInstanceOf(TableNotFoundException.class)
        .hasMessageEndingWith("has no such bucket");
    assertThatThrownBy(() -> session.open(place.uri(), wrongEndpoint))
        .isInstanceOf(StorageException.class)
        .hasMessageContaining("cannot connect to " + nowhere)
        .hasMessageEndingWith("is the endpoint right?");
  }

  @ParameterizedTest
  @EnumSource
  void aStoreWithoutCreateIfAbsentShowsACopyAndRefusesChanges(ReadOnly store) throws IOException {
    Server server =
        started(
            Servers.rclone(folder, store == ReadOnly.HTTP_WITH_INDEX_PAGES ? "http" : "webdav"));
    String uri =
        (store == ReadOnly.WEBDAV ? "webdav://" : "http://") + server.address() + "/a table";
    TableOptions options = TableOptions.of(Map.of("webdav_endpoint", "http://" + server.address()));
    source()
        .copyTo(
            store == ReadOnly.WEBDAV ? uri : folder.resolve("data/a table").toString(), options);

    Table table = session.open(uri, options);
    assertHoldsTheSource(table);
    assertThat(session.open(uri, options.atTag("indexed")).count()).isEqualTo(300);
    assertThat(
            Stream.<Runnable>of(
                () -> table.ingest(rows(400, 401)),
                () -> table.append(rows(400, 401)),
                () -> table.dropColumns("n"),
                () -> session.drop(uri, options)))
        .allSatisfy(
            change ->
                assertThatThrownBy(change::run)
                    .isInstanceOf(UnsupportedException.class)
                    .hasMessageContaining("can be read but not changed"));
    assertThatThrownBy(() -> session.open(uri + "s", options))
        .isInstanceOf(TableNotFoundException.class);

    // What is written behind the server shows through it.
    session.open(folder.resolve("data/a table").toString()).delete("n < 100");
    server.restart();
    assertThat(table.count()).isEqualTo(202);
  }

  @Test
  void aStoreThatIgnoresTheConditionIsFoundOutBeforeAnyRowIsWritten() {
    try (var careless =
        new MockService(
            request ->
                new Answer(200, request.method().equals("GET") ? "<ListBucketResult/>" : ""))) {
      var options = Map.of("google_base_url", careless.url(), "google_bearer_token", "a-token");

      assertThatThrownBy(() -> Samples.create(session, "gs://bucket/table", options, 1))
          .isInstanceOf(UnsupportedException.class)
          .hasMessageEndingWith("if it was absent, 4 succeeded");

      assertThat(careless.requests())
          .allMatch(request -> request.header("Authorization").equals("Bearer a-token"))
          .filteredOn(request -> request.method().equals("PUT"))
          .hasSize(4)
          .allMatch(
              put ->
                  put.target().contains("probe")
                      && put.header("x-goog-if-generation-match").equals("0"));
    }
  }
}
