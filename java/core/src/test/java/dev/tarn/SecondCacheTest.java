package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.row;
import static dev.tarn.Samples.rows;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tarn.testing.S3Server;
import dev.tarn.testing.Server;
import dev.tarn.testing.Servers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SecondCacheTest extends OnS3 {
  enum Kind {
    FOLDER,
    REDIS,
    BUCKET
  }

  @TempDir Path folder;

  private void createIndexed() {
    Table table = createElsewhere(5000);
    table.createIndex("vector", IndexOptions.of(IndexType.IVF_FLAT));
    table.upsert(List.of(Row.of(Map.of("id", id(1), "image", new byte[2 << 20]))));
    table.ingest(rows(5000, 5002));
  }

  /** As a new process would. Returns how many requests were for anything but the newest state. */
  private long dataRequestsToRead(Session.Builder builder, Map<String, String> storage) {
    var traffic =
        front.measure(
            () -> {
              try (Session own = builder.build()) {
                Table table = own.open(uri, storage);
                assertThat(table.getAll(List.of(id(7), id(4000), id(5001))))
                    .map(Optional::orElseThrow)
                    .containsExactly(row(7), row(4000), row(5001));
                assertThat(table.getBlob(id(1), "image").orElseThrow().length).isEqualTo(2 << 20);
                Search search =
                    table.search("vector", new float[] {2000.1f, 1}).limit(1).select("n");
                assertThat(Stream.of(search, search.where("n > 2500")))
                    .map(each -> each.rows().get(0).getLong("n"))
                    .containsExactly(2000L, 2501L);
              }
            });
    return traffic.requests() - traffic.requests("list-type") - traffic.requests(".manifest");
  }

  private long dataRequestsToRead(String cache) {
    return dataRequestsToRead(Session.builder().secondCache(cache), front.options());
  }

  private List<Path> entries() throws IOException {
    try (var files = Files.walk(folder)) {
      return files.filter(file -> file.getFileName().toString().length() == 32).toList();
    }
  }

  @ParameterizedTest
  @EnumSource
  void aNewProcessRepeatsItsReadsWithoutTheStore(Kind kind) {
    createIndexed();
    Optional<Server> redis =
        kind == Kind.REDIS ? Servers.redis(folder, "p@ss+word") : Optional.empty();
    assumeTrue(kind != Kind.REDIS || redis.isPresent(), "Redis can't be installed without conda");
    Session.Builder builder =
        switch (kind) {
          case FOLDER -> Session.builder().secondCache(folder.toString());
          case REDIS ->
              Session.builder()
                  .secondCache(
                      "redis://:p%40ss+word@" + redis.orElseThrow().address() + "/tarn?db=1");
          case BUCKET ->
              Session.builder().secondCache(S3Server.newUri(), TableOptions.of(server.options()));
        };

    long cold = dataRequestsToRead(builder, front.options());
    assertThat(cold).isGreaterThan(10);
    assertThat(dataRequestsToRead(builder, front.options())).isZero();

    redis.ifPresent(
        gone -> {
          gone.close();
          assertThat(dataRequestsToRead(builder, front.options())).isEqualTo(cold);
        });
  }

  @Test
  void aCacheThatIsCorruptFullOrBrokenCostsOnlyRequests() throws IOException {
    createIndexed();
    long cold = dataRequestsToRead(folder.toString());
    List<UnaryOperator<byte[]>> damages =
        List.of(
            bytes -> new byte[0],
            bytes -> new byte[bytes.length],
            bytes -> Arrays.copyOf(bytes, bytes.length / 2));
    for (UnaryOperator<byte[]> damage : damages) {
      for (Path entry : entries()) {
        Files.write(entry, damage.apply(Files.readAllBytes(entry)));
      }
      assertThat(dataRequestsToRead(folder.toString())).isGreaterThanOrEqualTo(cold);
      assertThat(dataRequestsToRead(folder.toString())).isZero();
    }
    assertThat(dataRequestsToRead(entries().get(0).toString())).isEqualTo(cold);

    Session.Builder small =
        Session.builder().secondCache(folder.resolve("small").toString()).secondCacheBytes(1 << 20);
    dataRequestsToRead(small, front.options());
    assertThat(dataRequestsToRead(small, front.options())).isBetween(1L, cold - 1);
  }

  @Test
  void principalsShareNothingUnlessTheyClaimOneIdentity() throws IOException {
    createIndexed();
    SnapshotRef snapshot = open().snapshot();
    Session.Builder builder = Session.builder().secondCache(folder.toString());
    long cold = dataRequestsToRead(builder, front.options());

    assertThat(dataRequestsToRead(builder, Samples.with(front.options(), "timeout", "1 min")))
        .isZero();
    var claimed = Samples.with(front.options(), "cache_identity", "readers");
    assertThat(List.of(dataRequestsToRead(builder, claimed), dataRequestsToRead(builder, claimed)))
        .containsExactly(cold, 0L);
    try (Session own = builder.build()) {
      var stranger =
          TableOptions.of(Samples.with(front.options(), "aws_secret_access_key", "guess"));
      assertThatThrownBy(() -> own.open(snapshot, stranger).get(id(7)))
          .isInstanceOf(PermissionDeniedException.class);
    }
    String secret = front.options().get("aws_secret_access_key");
    assertThat(entries())
        .allSatisfy(
            entry ->
                assertThat(new String(Files.readAllBytes(entry), UTF_8)).doesNotContain(secret));
  }

  @Test
  void afterAPrewarmOnlyRowsComeFromTheStoreButVerifyReadsAll() {
    createElsewhere(20_000).createIndex("vector", IndexOptions.of(IndexType.IVF_RQ));
    Session.Builder builder = Session.builder().secondCache(folder.toString());
    try (Session first = builder.build();
        Session second = builder.build()) {
      first.open(uri, options()).prewarm();
      Table table = second.open(uri, options());

      var traffic =
          front.measure(
              () -> {
                assertThat(table.search("vector", new float[] {9, 1}).select().rows()).hasSize(10);
                assertThat(table.lookup().select("n").get(id(15_000))).isPresent();
              });

      // These vectors lie too close together for their codes, so the search reads a page of them.
      assertThat(Stream.of("/keys/", "/indexes/", "/data/").map(traffic::requests))
          .containsExactly(0L, 0L, 2L);
      assertThat(front.measure(table::verify).requests("/indexes/")).isPositive();
    }
    assertThatThrownBy(
            () -> Session.builder().secondCache("redis://:hunter2@127.0.0.1:1?pasword=x").build())
        .hasMessageContaining("unknown option \"pasword\"")
        .hasMessageNotContaining("hunter2");
  }
}
