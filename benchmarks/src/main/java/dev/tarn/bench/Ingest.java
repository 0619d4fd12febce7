package dev.tarn.bench;

import dev.tarn.Table;
import dev.tarn.Tarn;
import dev.tarn.bench.fixtures.Base;
import dev.tarn.bench.fixtures.Items;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.bench.peers.Lance;
import dev.tarn.bench.report.Figures;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.lance.Dataset;
import org.lance.memwal.InitializeMemWalParams;
import org.lance.memwal.ShardWriter;
import org.lance.memwal.ShardWriterConfig;
import org.openjdk.jmh.annotations.*;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.runner.IterationType;
import org.openjdk.jmh.util.ListStatistics;

/**
 * Durable writes of 10 new rows from 12 threads, to S3. Tarn merges in the background meanwhile.
 */
@State(Scope.Benchmark)
@Threads(12)
@Warmup(iterations = 1, time = 2)
@Measurement(iterations = 3, time = 2)
public class Ingest {
  private static final int ROWS = 10;

  /** Who writes, and how. A tuned WAL flushes each millisecond. */
  public enum Way {
    TARN,
    TARN_WITH_LEASE,
    LANCE_WAL,
    LANCE_WAL_TUNED,
    LANCE_WAL_TUNED_SHARD_FOR_EACH_THREAD
  }

  @Param public Way way;

  @Param({"0", "20"})
  public int delayMillis;

  private final RootAllocator allocator = new RootAllocator();
  private final AtomicLong nextRow = new AtomicLong(Recipes.TEMPLATE.rows());
  private final ListStatistics callMillis = new ListStatistics();
  private LongConsumer write;
  private volatile boolean isMeasured;

  @Setup
  public void open() {
    Base base = Rig.s3(delayMillis);
    if (way == Way.TARN || way == Way.TARN_WITH_LEASE) {
      Table table = Tarn.open(Rig.fixtures(Rig.s3()).workingCopy(Recipes.TEMPLATE), base.options());
      table.setProperties(Map.of("ingest_lease", String.valueOf(way == Way.TARN_WITH_LEASE)));
      write = first -> table.ingest(Items.rows(first, ROWS));
      return;
    }
    Consumer<ArrowReader> lance =
        lanceWriter(base, Rig.fixtures(Rig.s3()).scratch(UUID.randomUUID().toString()));
    write =
        first -> {
          try (Items items = new Items(allocator, first, ROWS)) {
            lance.accept(items.reader());
          }
        };
  }

  @Setup(Level.Iteration)
  public void beginRound(IterationParams iteration) {
    isMeasured = iteration.getType() == IterationType.MEASUREMENT;
  }

  @Benchmark
  public void write() {
    long start = System.nanoTime();
    write.accept(nextRow.getAndAdd(ROWS));
    synchronized (callMillis) {
      if (isMeasured) {
        callMillis.addValue((System.nanoTime() - start) / 1e6);
      }
    }
  }

  @TearDown
  public void report(BenchmarkParams benchmark) {
    Figures.add(benchmark, "p50 ms", callMillis.getPercentile(50));
    Figures.add(benchmark, "p99 ms", callMillis.getPercentile(99));
  }

  private Consumer<ArrowReader> lanceWriter(Base base, String uri) {
    Dataset dataset =
        Lance.create(
            uri, base, new Items(allocator, 0, Recipes.TEMPLATE.rows()).reader(), allocator);
    dataset.initializeMemWal(new InitializeMemWalParams());
    ShardWriterConfig durable = new ShardWriterConfig().withDurableWrite(true);
    ShardWriterConfig config =
        way == Way.LANCE_WAL ? durable : durable.withMaxWalFlushIntervalMs(1);
    Supplier<ShardWriter> newShard =
        () -> dataset.memWalWriter(UUID.randomUUID().toString(), config);
    if (way == Way.LANCE_WAL_TUNED_SHARD_FOR_EACH_THREAD) {
      ThreadLocal<ShardWriter> shards = ThreadLocal.withInitial(newShard);
      return rows -> shards.get().put(rows);
    }
    return newShard.get()::put;
  }
}
