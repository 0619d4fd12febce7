package dev.tarn.bench;

import dev.tarn.DataFile;
import dev.tarn.IndexOptions;
import dev.tarn.IndexType;
import dev.tarn.Table;
import dev.tarn.Tarn;
import dev.tarn.bench.fixtures.Recipe;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.bench.report.Figures;
import dev.tarn.bench.report.ResidentMemory;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.*;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.runner.RunnerException;

/** A 5-bit IVF_RQ index of 262,144 x 256, with the first 4,096 vectors as its centroids. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 0)
@Measurement(iterations = 3)
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"})
public class GivenCentroids {
  /** Which vectors. */
  public enum Way {
    TARN_STRUCTURED,
    TARN_RANDOM;

    Recipe recipe() {
      return this == TARN_STRUCTURED ? Recipes.STRUCTURED_VECTORS : Recipes.RANDOM_VECTORS;
    }
  }

  @Param public Way way;

  private Table table;
  private IndexOptions options;
  private ResidentMemory memory;

  static void runBesideLance() throws IOException, RunnerException {
    Forks.run("GivenCentroids", false);
    for (Way way : Way.values()) {
      try (Table table = Tarn.open(Rig.fixtures(Rig.local()).prepared(way.recipe()))) {
        String row = way.name().replace("TARN_", "lance ").toLowerCase(Locale.ROOT);
        Programs.measurePeers(
            "vectors.py",
            Stream.concat(Stream.of("given", row), table.files().stream().map(DataFile::uri))
                .toArray(String[]::new));
      }
    }
  }

  @Setup
  public void open() {
    table = Tarn.open(Rig.fixtures(Rig.local()).workingCopy(way.recipe()), Rig.local().options());
    List<float[]> centroids =
        table
            .scan()
            .limit(4096)
            .rows()
            .map(row -> Objects.requireNonNull(row.getFloats("vector")))
            .toList();
    options = IndexOptions.of(IndexType.IVF_RQ).bits(5).centroids(centroids);
    memory = new ResidentMemory();
  }

  @Benchmark
  public long build() {
    return table.createIndex("vector", options);
  }

  @TearDown
  public void report(BenchmarkParams benchmark) {
    Figures.add(benchmark, "peak MiB", memory.peakGrowthMib());
    Figures.add(benchmark, "recall", RealVectors.recallOfOwnRows(table));
  }
}
