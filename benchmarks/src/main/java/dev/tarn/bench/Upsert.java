package dev.tarn.bench;

import dev.tarn.Input;
import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.bench.fixtures.Fixtures;
import dev.tarn.bench.fixtures.Items;
import dev.tarn.bench.fixtures.Recipe;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.bench.peers.Lance;
import dev.tarn.bench.report.Figures;
import dev.tarn.bench.report.ResidentMemory;
import dev.tarn.testing.Folders;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;
import org.lance.Dataset;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.infra.BenchmarkParams;

/**
 * Upserts of evenly spread rows into a working copy on the local disk, which each round restores.
 */
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"})
@State(Scope.Benchmark)
public abstract class Upsert {
  /** Who writes. Lance has a B-tree on the key, unless it says otherwise. */
  public enum Way {
    TARN,
    TARN_COLD,
    TARN_PREWARMED,
    TARN_IN_150_MIB,
    LANCE,
    LANCE_NO_INDEX
  }

  /** A way on a template, and the columns and number of the rows to write. */
  record Job(Way way, Recipe template, Schema columns, long rows) {
    boolean isLance() {
      return way == Way.LANCE || way == Way.LANCE_NO_INDEX;
    }
  }

  private final RootAllocator allocator = new RootAllocator();
  private final Fixtures fixtures = Rig.fixtures(Rig.local());
  private Session session;

  /** Null for Tarn. */
  private @Nullable Dataset baseline;

  private Items items;
  private Runnable upsert;
  private ResidentMemory memory;
  private long round;

  abstract Job job();

  /** How far apart the written rows are. */
  long step(long round) {
    return job().template().rows() / job().rows();
  }

  @Setup
  public void copy() {
    session = newSession();
    items = nextItems();
    if (job().isLance()) {
      String uri = fixtures.scratch(job().template().name());
      Folders.link(Path.of(Recipe.twin(fixtures.prepared(job().template()))), Path.of(uri));
      baseline = Lance.open(uri, Lance.options(Rig.local()), allocator);
      if (job().way() == Way.LANCE_NO_INDEX) {
        baseline.listIndexes().forEach(baseline::dropIndex);
      }
    }
    memory = new ResidentMemory();
  }

  @Setup(Level.Iteration)
  public void restore() {
    if (job().rows() < job().template().rows()) {
      items.close();
      items = nextItems();
    }
    if (baseline != null) {
      Dataset dataset = baseline.checkoutVersion(baseline.version());
      dataset.restore();
      upsert = () -> Rig.require(Lance.upsert(dataset, items.reader(), allocator) == job().rows());
      return;
    }
    if (job().way() == Way.TARN_COLD) {
      session.close();
      session = newSession();
    }
    Table table = session.open(fixtures.workingCopy(job().template()), Rig.local().options());
    if (job().way() == Way.TARN_PREWARMED) {
      table.prewarm();
    }
    upsert =
        () ->
            Rig.require(
                table.upsert(Input.arrow(items.reader(), allocator)).updated() == job().rows());
  }

  @Benchmark
  public void run() {
    upsert.run();
  }

  @TearDown
  public void report(BenchmarkParams benchmark) {
    Figures.add(benchmark, "peak MiB", memory.peakGrowthMib());
    fixtures.deleteScratch(job().template().name());
  }

  private Session newSession() {
    Session.Builder builder = Session.builder();
    return (job().way() == Way.TARN_IN_150_MIB ? builder.memoryBudgetBytes(150 << 20) : builder)
        .build();
  }

  /** Each round takes other keys, where there are any. */
  private Items nextItems() {
    long step = step(round);
    return new Items(allocator, job().columns(), round++ % step, job().rows(), step);
  }

  static Job share(Way way, String shape, int percent) {
    Recipe template =
        switch (shape) {
          case "narrow" -> Recipes.NARROW;
          case "fragmented" -> Recipes.FRAGMENTED;
          default -> Recipes.WIDE;
        };
    return new Job(
        way,
        template,
        shape.equals("wide") ? Items.SCHEMA : Items.NARROW,
        template.rows() * percent / 100);
  }

  /** 1% of each shape of table. */
  @Warmup(iterations = 2)
  @Measurement(iterations = 3)
  public static class Few extends Upsert {
    @Param({"narrow", "wide", "fragmented", "wide in 2 columns"})
    public String shape;

    @Param({"TARN", "LANCE", "LANCE_NO_INDEX"})
    public Way way;

    @Override
    Job job() {
      return share(way, shape, 1);
    }
  }

  /** 100% of each shape of table. */
  @Warmup(iterations = 1)
  @Measurement(iterations = 3)
  public static class All extends Upsert {
    @Param({"narrow", "wide", "fragmented", "wide in 2 columns"})
    public String shape;

    @Param({"TARN", "LANCE_NO_INDEX"})
    public Way way;

    @Override
    Job job() {
      return share(way, shape, 100);
    }
  }

  /** The same through Lance's B-tree, which takes so long that one round must do. */
  @Warmup(iterations = 0)
  @Measurement(iterations = 1)
  public static class ByBTree extends Upsert {
    @Param({"narrow", "wide", "fragmented"})
    public String shape;

    @Param("LANCE")
    public Way way;

    @Override
    Job job() {
      return share(way, shape, 100);
    }
  }

  /** 1,000 rows, as the table grows. */
  @Warmup(iterations = 20)
  @Measurement(iterations = 21)
  public static class Growth extends Upsert {
    @Param({"TARN", "TARN_COLD", "TARN_PREWARMED", "LANCE"})
    public Way way;

    @Param({"1000000", "10000000"})
    public int rows;

    @Override
    Job job() {
      return new Job(
          way,
          rows == Recipes.NARROW.rows() ? Recipes.NARROW : Recipes.NARROW_LARGE,
          Items.NARROW,
          1000);
    }

    /** Keys are multiples of one number, so a fixed step can bunch them in few key blocks. */
    @Override
    long step(long round) {
      return super.step(round) - round;
    }
  }

  /** All of 10M rows. */
  @Warmup(iterations = 0)
  @Measurement(iterations = 3)
  public static class Budget extends Upsert {
    @Param({"TARN", "TARN_IN_150_MIB", "LANCE_NO_INDEX"})
    public Way way;

    @Override
    Job job() {
      return new Job(way, Recipes.NARROW_LARGE, Items.NARROW, Recipes.NARROW_LARGE.rows());
    }
  }
}
