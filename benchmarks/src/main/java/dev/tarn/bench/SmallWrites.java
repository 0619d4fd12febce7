package dev.tarn.bench;

import dev.tarn.ConditionFailedException;
import dev.tarn.Row;
import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.bench.fixtures.Base;
import dev.tarn.bench.fixtures.Items;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.bench.peers.Lance;
import dev.tarn.bench.report.Figures;
import dev.tarn.testing.S3Front;
import dev.tarn.testing.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.RootAllocator;
import org.lance.Dataset;
import org.openjdk.jmh.util.ListStatistics;

/** Writes of one row each, to S3 at +20 ms. A session of its own stands for each process. */
final class SmallWrites {
  static final String NAME = "SmallWrites";

  private static final Duration WARM_UP = Duration.ofSeconds(2);
  private static final Duration MEASURED = Duration.ofSeconds(8);

  private final Base base;
  private final AtomicLong nextRow = new AtomicLong(Recipes.TEMPLATE.rows());

  private SmallWrites(Base base) {
    this.base = base;
  }

  static void run() throws IOException {
    if (!Rig.canAddDelay()) {
      return;
    }
    try (S3Front front = Rig.front(20)) {
      SmallWrites writes = new SmallWrites(Rig.through(front.port()));
      writes.puts("put, 1 thread", 1, 1);
      writes.puts("put, 12 threads", 1, 12);
      writes.puts("put, 12 threads in 3 processes", 3, 12);
      writes.withTables("putAsync, 1,000 under way", 1, writes::putAsync);
      writes.withTables("compare-and-set of one row, 3 processes", 3, SmallWrites::raiseCounter);
      writes.lance("lance merge-insert, 1 thread", 1);
      writes.lance("lance merge-insert, 12 threads", 12);
      writes.slateDb();
    }
  }

  private void slateDb() throws IOException {
    String uri = Rig.fixtures(Rig.s3()).scratch(UUID.randomUUID().toString());
    Stream<String> options =
        base.options().entrySet().stream()
            .filter(option -> !option.getKey().equals("trust_create_if_absent"))
            .map(option -> option.getKey() + "=" + option.getValue());
    Programs.measurePeers(
        "small_writes.py", Stream.concat(Stream.of(uri), options).toArray(String[]::new));
  }

  private void withTables(String name, int processes, BiConsumer<String, List<Table>> work) {
    String uri = Rig.fixtures(Rig.s3()).workingCopy(Recipes.TEMPLATE);
    List<Session> sessions =
        IntStream.range(0, processes).mapToObj(n -> Session.builder().build()).toList();
    work.accept(name, sessions.stream().map(session -> session.open(uri, base.options())).toList());
    sessions.forEach(Session::close);
  }

  private void puts(String name, int processes, int threads) {
    withTables(
        name,
        processes,
        (same, tables) ->
            measure(
                name,
                threads,
                thread -> tables.get(thread % processes).put(newRow()).inserted() == 1));
  }

  private Row newRow() {
    return Items.rows(nextRow.getAndIncrement(), 1).get(0);
  }

  private void putAsync(String name, List<Table> tables) {
    Semaphore room = new Semaphore(1000);
    Tally tally = new Tally(1);
    AtomicReference<Throwable> failure = new AtomicReference<>();
    while (!tally.isOver()) {
      room.acquireUninterruptibly();
      long start = System.nanoTime();
      CompletableFuture<?> unused =
          tables
              .get(0)
              .putAsync(newRow())
              .whenComplete(
                  (changes, thrown) -> {
                    failure.compareAndSet(null, thrown);
                    tally.add(0, start);
                    room.release();
                  });
    }
    room.acquireUninterruptibly(1000);
    Rig.require(failure.get() == null);
    tally.report(name);
  }

  private static void raiseCounter(String name, List<Table> tables) {
    String key = Items.key(0);
    long first = tables.get(0).get(key).orElseThrow().getLong("views");
    AtomicLong raised = new AtomicLong();
    measure(
        name,
        tables.size(),
        thread -> {
          Table table = tables.get(thread);
          long views = table.get(key).orElseThrow().getLong("views");
          try {
            table
                .edit()
                .expect(key, "views = ?", views)
                .set(key, Map.of("views", views + 1))
                .commit();
          } catch (ConditionFailedException changed) {
            return false;
          }
          raised.incrementAndGet();
          return true;
        });
    Rig.require(tables.get(0).count("id = ? AND views = ?", key, first + raised.get()) == 1);
  }

  /**
   * Each call goes on from the newest version. One that gives up after its own retries is made
   * again.
   */
  private void lance(String name, int threads) {
    RootAllocator allocator = new RootAllocator();
    String uri = Rig.fixtures(Rig.s3()).scratch(UUID.randomUUID().toString());
    Lance.createWithKeyIndex(
        Lance.writer(
            uri, base, new Items(allocator, 0, Recipes.TEMPLATE.rows()).reader(), allocator));
    List<Dataset> datasets =
        IntStream.range(0, threads)
            .mapToObj(n -> Lance.open(uri, Lance.options(base), allocator))
            .toList();
    measure(
        name,
        threads,
        thread -> {
          try (Items row = new Items(allocator, nextRow.getAndIncrement(), 1)) {
            datasets.get(thread).checkoutLatest();
            Lance.upsert(datasets.get(thread), row.reader(), allocator);
            return true;
          } catch (RuntimeException gaveUp) {
            System.out.println("Lance gave up: " + gaveUp);
            return false;
          }
        });
    datasets.forEach(Dataset::close);
  }

  /** A call lasts until {@code attempt}, which gets its thread's number, has succeeded. */
  private static void measure(String name, int threads, IntPredicate attempt) {
    Tally tally = new Tally(threads);
    Threads.race(
        threads,
        thread -> {
          for (long start = System.nanoTime(); !tally.isOver(); ) {
            if (attempt.test(thread)) {
              tally.add(thread, start);
              start = System.nanoTime();
            }
          }
        });
    tally.report(name);
  }

  /** The calls that end between the warm-up and the end of the measured time. */
  private static final class Tally {
    private final long from = System.nanoTime() + WARM_UP.toNanos();
    private final ListStatistics millis = new ListStatistics();
    private final long[] byThread;

    Tally(int threads) {
      byThread = new long[threads];
    }

    boolean isOver() {
      return System.nanoTime() - from > MEASURED.toNanos();
    }

    synchronized void add(int thread, long start) {
      long now = System.nanoTime();
      if (now > from && !isOver()) {
        millis.addValue((now - start) / 1e6);
        byThread[thread]++;
      }
    }

    synchronized void report(String name) {
      Figures.add(NAME, name, "calls a second", (double) millis.getN() / MEASURED.toSeconds());
      if (millis.getN() > 0) {
        Figures.add(NAME, name, "p50 ms", millis.getPercentile(50));
        Figures.add(NAME, name, "p99 ms", millis.getPercentile(99));
        Figures.add(
            NAME,
            name,
            "least share of a thread",
            (double) Arrays.stream(byThread).min().orElseThrow() / millis.getN());
      }
    }
  }
}
