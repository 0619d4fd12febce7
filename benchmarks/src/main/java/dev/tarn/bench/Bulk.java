package dev.tarn.bench;

import dev.tarn.Input;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import dev.tarn.Tarn;
import dev.tarn.bench.fixtures.Fixtures;
import dev.tarn.bench.fixtures.Items;
import dev.tarn.bench.fixtures.Recipe;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.bench.peers.Lance;
import dev.tarn.bench.report.Figures;
import dev.tarn.bench.report.ResidentMemory;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.lance.Dataset;
import org.lance.ipc.ScanOptions;
import org.openjdk.jmh.annotations.*;
import org.openjdk.jmh.infra.BenchmarkParams;

/** A table written from Arrow, or scanned to Arrow, on the local disk without syncing. */
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 1)
@Measurement(iterations = 3)
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"})
public abstract class Bulk {
  private static final String TABLE = "bulk";

  /** Who reads or writes. Only Tarn's keyed table has a key index. */
  public enum Way {
    TARN,
    TARN_KEYED,
    LANCE
  }

  final RootAllocator allocator = new RootAllocator();
  final Fixtures fixtures = Rig.fixtures(Rig.local());
  final String uri = fixtures.scratch(TABLE);

  void write(Way way, Items items) {
    if (way == Way.LANCE) {
      Lance.create(uri, Rig.local(), items.reader(), allocator).close();
    } else {
      String key = way == Way.TARN_KEYED ? Items.KEY : null;
      Tarn.create(
              uri,
              Input.arrow(items.reader(), allocator),
              key,
              TableOptions.of(Rig.local().options()))
          .close();
    }
  }

  /** Writes a new table. */
  @State(Scope.Benchmark)
  public static class Write extends Bulk {
    @Param public Way way;

    @Param({"1000000", "4000000"})
    public int rows;

    private Items items;
    private ResidentMemory memory;

    @Setup
    public void generate() {
      items = new Items(allocator, 0, rows);
      write(way, new Items(allocator, 0, 1));
      memory = new ResidentMemory();
    }

    @Setup(Level.Iteration)
    public void delete() {
      fixtures.deleteScratch(TABLE);
    }

    @Benchmark
    public void run() {
      write(way, items);
    }

    @TearDown
    public void report(BenchmarkParams benchmark) {
      Figures.add(benchmark, "peak MiB", memory.peakGrowthMib());
      delete();
    }
  }

  /** Reads every column of a table that is in the operating system's cache. */
  @State(Scope.Benchmark)
  public static class Scan extends Bulk {
    @Param({"TARN", "LANCE"})
    public Way way;

    @Param({"1000000", "4000000"})
    public int rows;

    private ResidentMemory memory;

    private String table;

    @Setup
    public void find() {
      table = fixtures.prepared(rows == Recipes.LARGE.rows() ? Recipes.LARGE : Recipes.HUGE);
      write(way, new Items(allocator, 0, 1));
      memory = new ResidentMemory();
    }

    @Benchmark
    public void run() throws IOException {
      if (way == Way.LANCE) {
        try (Dataset dataset =
            Lance.open(Recipe.twin(table), Lance.options(Rig.local()), allocator)) {
          Rig.require(Lance.read(dataset, new ScanOptions.Builder()) == rows);
        }
      } else {
        try (Table opened = Tarn.open(table);
            ArrowReader reader = opened.scan().toArrow(allocator)) {
          Rig.require(Lance.countRows(reader) == rows);
        }
      }
    }

    @TearDown
    public void report(BenchmarkParams benchmark) {
      Figures.add(benchmark, "peak MiB", memory.peakGrowthMib());
      fixtures.deleteScratch(TABLE);
    }
  }
}
