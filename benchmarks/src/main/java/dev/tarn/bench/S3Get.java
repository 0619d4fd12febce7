package dev.tarn.bench;

import dev.tarn.bench.fixtures.Base;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.testing.Threads;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.*;

/** One warm lookup after another in 1M rows on S3. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 1, time = 1)
@Measurement(iterations = 3, time = 1)
public class S3Get {
  /** Who looks up. */
  public enum Way {
    TARN,
    LANCE_BTREE
  }

  @Param public Way way;

  @Param({"0", "20"})
  public int delayMillis;

  private Getter table;

  @Setup
  public void open() {
    Rig.fixtures(Rig.s3()).prepared(Recipes.LARGE);
    Base base = Rig.s3(delayMillis);
    table =
        way == Way.TARN
            ? Getter.tarn(base, Recipes.LARGE)
            : Getter.lance(base, Recipes.LARGE, true);
    warm(table);
  }

  /** Enough lookups to have met nearly every page of either library's key index. */
  static void warm(Getter table) {
    Threads.race(16, thread -> IntStream.range(0, 75).forEach(turn -> table.getAny()));
  }

  @Benchmark
  public void get() {
    table.getAny();
  }
}
