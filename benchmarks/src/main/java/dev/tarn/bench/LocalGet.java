package dev.tarn.bench;

import dev.tarn.bench.fixtures.Recipe;
import dev.tarn.bench.fixtures.Recipes;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.openjdk.jmh.annotations.*;

/** Rows by key on the local disk, from 2 threads. */
@State(Scope.Benchmark)
@Threads(2)
@Warmup(iterations = 2, time = 2)
@Measurement(iterations = 3, time = 2)
public class LocalGet {
  /** Who looks up, in how many rows. */
  public enum Way {
    TARN_100K,
    TARN_1M,
    LANCE_AS_IT_COMES_1M,
    LANCE_BTREE_1M
  }

  @Param public Way way;

  private Getter table;

  @Setup
  public void open() throws IOException {
    Recipe recipe = way == Way.TARN_100K ? Recipes.MEDIUM : Recipes.LARGE;
    String uri = Rig.fixtures(Rig.local()).prepared(recipe);
    readAll(Path.of(way.name().startsWith("TARN") ? uri : Recipe.twin(uri)));
    table =
        way.name().startsWith("TARN")
            ? Getter.tarn(Rig.local(), recipe)
            : Getter.lance(Rig.local(), recipe, way == Way.LANCE_BTREE_1M);
  }

  /** Brings a table into the operating system's cache, so that the disk is not what is measured. */
  private static void readAll(Path folder) throws IOException {
    try (var paths = Files.walk(folder)) {
      for (Path file : paths.filter(Files::isRegularFile).toList()) {
        Files.copy(file, OutputStream.nullOutputStream());
      }
    }
  }

  @Benchmark
  public void get() {
    table.getAny();
  }
}
