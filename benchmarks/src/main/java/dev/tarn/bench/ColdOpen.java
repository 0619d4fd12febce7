package dev.tarn.bench;

import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.bench.fixtures.Base;
import dev.tarn.bench.fixtures.Recipes;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.*;

/**
 * One open in a new session, of a new table and of one with 10,000 versions and as many fragments.
 */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 1, time = 1)
@Measurement(iterations = 3, time = 1)
public class ColdOpen {
  /** Which table. */
  public enum Way {
    NEW_TABLE,
    LONG_HISTORY
  }

  @Param public Way way;

  @Param({"0", "20"})
  public int delayMillis;

  private Base base;
  private String uri;

  @Setup
  public void find() {
    uri =
        Rig.fixtures(Rig.s3())
            .prepared(way == Way.NEW_TABLE ? Recipes.SMALL : Recipes.LONG_HISTORY);
    base = Rig.s3(delayMillis);
  }

  @Benchmark
  public long open() {
    try (Session session = Session.builder().build();
        Table table = session.open(uri, base.options())) {
      return table.version();
    }
  }
}
