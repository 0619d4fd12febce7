package dev.tarn.bench;

import dev.tarn.IndexOptions;
import dev.tarn.IndexType;
import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.bench.fixtures.Fixtures;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.bench.report.Figures;
import dev.tarn.bench.report.ResidentMemory;
import dev.tarn.testing.Threads;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.*;
import org.openjdk.jmh.infra.BenchmarkParams;

/**
 * Eight default IVF_RQ builds of 262,144 x 256 under a budget of 512 MiB, some number at a time.
 */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 0)
@Measurement(iterations = 1)
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"})
public class ConcurrentBuilds {
  private static final int BUILDS = 8;

  /** How many threads build. */
  public enum Way {
    ONE_AT_A_TIME,
    TWO_AT_A_TIME,
    EIGHT_AT_A_TIME
  }

  @Param public Way way;

  private List<Table> tables;
  private ResidentMemory memory;

  @Setup
  public void copy() {
    Session session = Session.builder().memoryBudgetBytes(512 << 20).build();
    Fixtures fixtures = Rig.fixtures(Rig.local());
    Table template =
        session.open(fixtures.prepared(Recipes.STRUCTURED_VECTORS), Rig.local().options());
    List<String> uris =
        IntStream.range(0, BUILDS)
            .mapToObj(number -> fixtures.scratch(way + "-" + number))
            .toList();
    uris.forEach(template::copyTo);
    tables = uris.stream().map(uri -> session.open(uri, Rig.local().options())).toList();
    memory = new ResidentMemory();
  }

  @Benchmark
  public void build() {
    int threads = way == Way.ONE_AT_A_TIME ? 1 : way == Way.TWO_AT_A_TIME ? 2 : BUILDS;
    Threads.race(
        threads,
        thread -> {
          for (int table = thread; table < BUILDS; table += threads) {
            tables.get(table).createIndex("vector", IndexOptions.of(IndexType.IVF_RQ));
          }
        });
  }

  @TearDown
  public void report(BenchmarkParams benchmark) throws IOException {
    Figures.add(benchmark, "peak MiB", memory.peakGrowthMib());
    Figures.add(benchmark, "native threads", (double) ResidentMemory.nativeThreads());
  }
}
