package dev.tarn.bench;

import static java.util.Objects.requireNonNull;

import dev.tarn.Freshness;
import dev.tarn.Row;
import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import dev.tarn.bench.fixtures.Items;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.bench.report.Figures;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.openjdk.jmh.annotations.*;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.runner.RunnerException;

/** A new process opens a table on S3, and makes the same 100 calls as the process before it. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 0)
@Measurement(iterations = 1)
public class SecondCache {
  private static final int CALLS = 100;

  /** What the second cache holds. The forks run in this order, so each leaves it for the next. */
  public enum Way {
    NO_CACHE,
    EMPTY_CACHE,
    WARM_CACHE,
    WARM_CACHE_DEFAULT_FRESHNESS
  }

  @Param public Way way;

  @Param({"lookups", "searches"})
  public String shape;

  @Param({"0", "20"})
  public int delayMillis;

  private Session session;
  private String uri;
  private List<Row> rows;

  /** Only with a delay, without which the server's disk is as near as the cache's. */
  static void run() throws IOException, RunnerException {
    Forks.runDelayed("SecondCache");
  }

  @Setup
  public void start() {
    uri = Rig.fixtures(Rig.s3()).prepared(Recipes.INDEXED);
    long step = Recipes.INDEXED.rows() / CALLS;
    rows = LongStream.range(0, CALLS).mapToObj(call -> Items.rows(call * step, 1).get(0)).toList();
    Session.Builder builder = Session.builder();
    if (way != Way.NO_CACHE) {
      builder.secondCache(Rig.fixtures(Rig.local()).scratch("cache-of-" + shape));
    }
    session = builder.build();
  }

  @Benchmark
  public void repeat() {
    TableOptions options = TableOptions.of(Rig.s3(delayMillis).options());
    if (way != Way.WARM_CACHE_DEFAULT_FRESHNESS) {
      options = options.freshness(Freshness.within(Duration.ofMinutes(1)));
    }
    try (Table table = session.open(uri, options)) {
      for (Row row : rows) {
        if (shape.equals("lookups")) {
          Rig.require(table.get(requireNonNull(row.getString(Items.KEY))).isPresent());
        } else {
          float[] query = requireNonNull(row.getFloats("vector"));
          Rig.require(table.search("vector", query).select(Items.KEY).rows().size() == 10);
        }
      }
    }
  }

  @TearDown
  public void report(BenchmarkParams benchmark) {
    Figures.add(benchmark, "requests", (double) session.stats().requests());
    Figures.add(
        benchmark,
        "KB read",
        requireNonNull(session.stats().counters().get("store.read.bytes")) / 1000.0);
    session.close();
  }
}
