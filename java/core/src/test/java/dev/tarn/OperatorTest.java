package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.row;
import static dev.tarn.Samples.rows;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.micrometer.TarnMetrics;
import dev.tarn.testing.Jvms;
import dev.tarn.testing.S3Front.Fate;
import dev.tarn.testing.S3Server;
import dev.tarn.testing.Threads;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What those who run a service can set and see. */
class OperatorTest extends OnS3 {
  @Test
  void statsJmxAndMicrometerShowTheSameWork() throws Exception {
    createElsewhere(10);
    var name = new ObjectName("dev.tarn:type=Session,name=watched");
    var jmx = ManagementFactory.getPlatformMBeanServer();
    var registry = new SimpleMeterRegistry();
    try (Session watched =
        Session.builder().autoMerge(false).cacheBytes(5 << 20).jmxName("watched").build()) {
      Table table = watched.open(uri, options());
      LongStream.range(0, 3).forEach(n -> table.get(id(n)));
      LongStream.range(10, 12).forEach(n -> table.ingest(rows(n, n + 1)));
      new TarnMetrics(watched, "watched").bindTo(registry);

      SessionStats stats = watched.stats();
      Latencies lookups = stats.latencies().get("lookup");
      assertThat(stats.gauges())
          .containsEntry("wal.backlog", 2L)
          .containsEntry("cache.limit.bytes", 5L << 20);
      assertThat(lookups.countWithin(lookups.percentile(100))).isEqualTo(3);
      assertThat(
              Stream.of("read", "write", "list")
                  .mapToLong(kind -> stats.latencies().get("store." + kind).count())
                  .sum())
          .isEqualTo(stats.requests());
      assertThat(jmx.getAttribute(name, "lookup.p99.nanos"))
          .isEqualTo(lookups.percentile(99).toNanos());
      assertThat(jmx.getAttribute(name, "store.requests")).isEqualTo(stats.requests());
      assertThat(registry.get("tarn.ingest").tag("session", "watched").functionTimer().count())
          .isEqualTo(2);
      assertThat(registry.get("tarn.wal.backlog").gauge().value()).isEqualTo(2);
      assertThat(Files.readString(Path.of("../../docs/operations.md")))
          .contains(
              Stream.of(stats.counters(), stats.gauges(), stats.latencies())
                  .flatMap(map -> map.keySet().stream())
                  .map(key -> "`" + key + "`")
                  .toList());

      table.mergeWal();
      assertThat(watched.stats().gauges())
          .containsEntry("wal.backlog", 0L)
          .containsEntry("budget.reserved.bytes", 0L);
    }
    assertThat(jmx.isRegistered(name)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void requestsInFlightAreCappedAndFailedOnesAreTriedAgain(String library) {
    createElsewhere(50_000);
    var inFlight = new AtomicInteger();
    var most = new AtomicInteger();
    var seen = new AtomicInteger();
    front.setRule(
        (method, target) -> {
          most.accumulateAndGet(inFlight.incrementAndGet(), Math::max);
          LockSupport.parkNanos(2_000_000);
          inFlight.decrementAndGet();
          return seen.incrementAndGet() % 10 == 0 ? Fate.DONE_BUT_FAILED : Fate.PASS;
        });
    try (Session capped = Session.builder().maxRequests(3).build()) {
      Table table = capped.open(uri, Samples.with(front.options(), "library", library));
      Threads.race(
          12, thread -> assertThat(table.get(id(4000L * thread))).hasValue(row(4000L * thread)));
      assertThat(capped.stats().counters().get("store.http.failures")).isPositive();
    }
    assertThat(most.get()).isLessThanOrEqualTo(3);
  }

  @Test
  void theGlobalSessionTakesItsSettingsFromOutsideAndLogsThroughSlf4j(@TempDir Path cache)
      throws IOException {
    createElsewhere(1);
    ProcessBuilder command =
        Jvms.command(OperatorTest.class, uri, server.port() + "").redirectErrorStream(true);
    command
        .environment()
        .putAll(
            Map.of(
                "TARN_CACHE",
                Files.writeString(cache.resolve("file"), "").toString(),
                "TARN_CACHE_BYTES",
                "3 MiB",
                "TARN_MEMORY_BUDGET_BYTES",
                "1g"));
    command
        .command()
        .addAll(
            1,
            List.of(
                "-Dtarn.memory_budget_bytes=20m",
                "-XX:ActiveProcessorCount=3",
                "-Dorg.slf4j.simpleLogger.log.dev.tarn=debug"));

    Process child = command.start();
    try {
      List<String> wanted =
          new ArrayList<>(
              List.of(
                  "DEBUG dev.tarn - built a store for s3://tarn/",
                  "WARN dev.tarn - the second cache failed",
                  "cache.limit.bytes=3145728",
                  "budget.limit.bytes=20971520",
                  "cpu.threads=3",
                  "name=global"));
      var lines =
          child
              .inputReader(UTF_8)
              .lines()
              .peek(
                  line ->
                      assertThat(line)
                          .doesNotContain(server.options().get("aws_secret_access_key")));
      assertThat(lines.anyMatch(line -> wanted.removeIf(line::contains) && wanted.isEmpty()))
          .as("%s", wanted)
          .isTrue();
    } finally {
      child.destroyForcibly();
    }

    command.environment().put("TARN_CACHE_BYTES", "lots");
    assertThat(new String(command.start().getInputStream().readAllBytes(), UTF_8))
        .contains("TARN_CACHE_BYTES is a size, such as 512m or 2g, not \"lots\"");
  }

  /** Stays a while, for the daemon threads. */
  public static void main(String[] uriAndPort) throws Exception {
    Tarn.open(uriAndPort[0], S3Server.options(Integer.parseInt(uriAndPort[1]))).get(id(0));
    System.out.println(Session.global().stats());
    for (int round = 0; round < 600; round++) {
      System.out.println(
          ManagementFactory.getPlatformMBeanServer()
              .queryNames(new ObjectName("dev.tarn:*"), null));
      LockSupport.parkNanos(50_000_000);
    }
  }
}
