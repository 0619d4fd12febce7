package dev.tarn.bench;

import dev.tarn.IndexOptions;
import dev.tarn.IndexType;
import dev.tarn.Table;
import dev.tarn.Tarn;
import dev.tarn.bench.fixtures.Items;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.bench.report.Figures;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.openjdk.jmh.annotations.*;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.util.ListStatistics;

/**
 * A local lookup every millisecond, while the same session builds one index after another, or
 * doesn't.
 */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 0)
@Measurement(iterations = 1)
public class LookupsDuringBuild {
  private static final int LOOKUPS = 6000;

  /** What else the session does. */
  public enum Way {
    IDLE,
    BUILDING
  }

  @Param public Way way;

  private final ListStatistics micros = new ListStatistics();
  private Table items;
  private CompletableFuture<?> builds;
  private volatile boolean isDone;

  @Setup
  public void start() {
    items = Tarn.open(Rig.fixtures(Rig.local()).prepared(Recipes.MEDIUM));
    for (long row = 0; row < Recipes.MEDIUM.rows(); row++) {
      Rig.require(items.get(Items.key(row)).isPresent());
    }
    Table vectors = Tarn.open(Rig.fixtures(Rig.local()).workingCopy(Recipes.STRUCTURED_VECTORS));
    builds =
        CompletableFuture.runAsync(
            () -> {
              while (way == Way.BUILDING && !isDone) {
                vectors.createIndex("vector", IndexOptions.of(IndexType.IVF_RQ));
              }
            });
  }

  /** A lookup's time counts from when it was due, so that waiting for a core counts too. */
  @Benchmark
  public void lookUp() {
    for (int lookup = 0; lookup < LOOKUPS; lookup++) {
      long due = System.nanoTime() + 1_000_000;
      LockSupport.parkNanos(1_000_000);
      Rig.require(
          items
              .get(Items.key(ThreadLocalRandom.current().nextLong(Recipes.MEDIUM.rows())))
              .isPresent());
      micros.addValue((System.nanoTime() - due) / 1e3);
    }
  }

  @TearDown
  public void report(BenchmarkParams benchmark) {
    isDone = true;
    builds.join();
    Figures.add(benchmark, "p50 µs", micros.getPercentile(50));
    Figures.add(benchmark, "p99 µs", micros.getPercentile(99));
  }
}
