package dev.tarn.bench;

import static dev.tarn.testing.Fields.BINARY;
import static dev.tarn.testing.Fields.LONG;
import static dev.tarn.testing.Fields.field;
import static dev.tarn.testing.Fields.vector;
import static java.util.Objects.requireNonNull;

import dev.tarn.CallTimeoutException;
import dev.tarn.IndexOptions;
import dev.tarn.IndexType;
import dev.tarn.Input;
import dev.tarn.Row;
import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import dev.tarn.Tarn;
import dev.tarn.testing.Folders;
import dev.tarn.testing.S3Server;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Uses everything at once for a long time, on S3 and the local disk, and fails if memory, threads
 * or descriptors grow. The tables keep their size, since each row is deleted again.
 */
public final class Soak {
  private static final int SAMPLES = 20;
  private static final int ROWS = 20_000;
  private static final int DIMENSIONS = 32;
  private static final Duration CLEANUP_AGE = Duration.ofSeconds(30);
  private static final Schema SCHEMA =
      new Schema(List.of(field("id", LONG), field("blob", BINARY), vector("vector", DIMENSIONS)));

  private final String uri;
  private final TableOptions options;
  private final AtomicLong nextId = new AtomicLong(ROWS);

  private record Usage(long residentMebibytes, long threads, long descriptors, long handles) {
    static Usage now() throws IOException {
      System.gc();
      List<String> status = Files.readAllLines(Path.of("/proc/self/status"));
      ToLongFunction<String> number =
          name ->
              status.stream()
                  .filter(line -> line.startsWith(name))
                  .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                  .sum();
      try (var descriptors = Files.list(Path.of("/proc/self/fd"))) {
        return new Usage(
            number.applyAsLong("VmRSS") >> 10,
            number.applyAsLong("Threads"),
            descriptors.count(),
            Session.global().stats().gauges().getOrDefault("handles.open", 0L));
      }
    }
  }

  private Soak(String uri, Map<String, String> storage) {
    this.uri = uri;
    this.options = TableOptions.of(storage);
    Tarn.create(
            uri,
            Input.rows(SCHEMA, LongStream.range(0, ROWS).mapToObj(Soak::row).toList()),
            "id",
            options)
        .close();
  }

  public static void main(String[] minutes) throws Exception {
    Path folder = Path.of("build", "soak").toAbsolutePath();
    Folders.delete(folder);
    List<Usage> samples = new ArrayList<>();
    AtomicLong rounds = new AtomicLong();
    try (S3Server server = S3Server.start(folder)) {
      ScheduledExecutorService threads =
          Executors.newScheduledThreadPool(
              16,
              work -> {
                Thread thread = new Thread(work);
                thread.setDaemon(true);
                return thread;
              });
      List<Soak> soaks =
          List.of(
              new Soak(S3Server.newUri(), server.options()),
              new Soak(folder.resolve("table").toString(), Map.of()));
      List<Future<?>> loops = new ArrayList<>();
      for (Soak soak : soaks) {
        soak.workWithPauses()
            .forEach(
                (work, pauseMillis) ->
                    loops.add(
                        threads.scheduleWithFixedDelay(
                            () -> {
                              try (Table table = Tarn.open(soak.uri, soak.options)) {
                                work.accept(table);
                                rounds.incrementAndGet();
                              }
                            },
                            0,
                            pauseMillis,
                            TimeUnit.MILLISECONDS)));
      }
      while (samples.size() < SAMPLES) {
        Thread.sleep(Duration.ofMinutes(Long.parseLong(minutes[0])).dividedBy(SAMPLES).toMillis());
        for (Future<?> loop : loops) {
          if (loop.isDone()) {
            loop.get();
          }
        }
        samples.add(Usage.now());
        System.out.println(rounds + " rounds: " + samples.get(samples.size() - 1));
      }
      threads.shutdown();
      require(threads.awaitTermination(1, TimeUnit.MINUTES), "a call never ended");
      soaks.forEach(
          soak ->
              require(
                  Tarn.open(soak.uri, soak.options).verify().problems().isEmpty(),
                  "a table is damaged"));
    }
    requireFlat("resident MiB", samples, Usage::residentMebibytes);
    requireFlat("threads", samples, Usage::threads);
    requireFlat("descriptors", samples, Usage::descriptors);
    requireFlat("handles", samples, Usage::handles);
  }

  /** The first quarter is for the cache and the pools to fill. */
  private static void requireFlat(String what, List<Usage> samples, ToLongFunction<Usage> amount) {
    long early =
        samples.subList(SAMPLES / 4, SAMPLES / 2).stream()
            .mapToLong(amount)
            .sorted()
            .toArray()[SAMPLES / 8];
    long late =
        samples.subList(3 * SAMPLES / 4, SAMPLES).stream()
            .mapToLong(amount)
            .sorted()
            .toArray()[SAMPLES / 8];
    System.out.printf("%s: median %d in the second quarter, %d in the last%n", what, early, late);
    require(late <= early * 1.05 + 8, what + " grew");
  }

  private Map<Consumer<Table>, Integer> workWithPauses() {
    return Map.of(
        Soak::lookUp,
        10,
        this::ingest,
        50,
        Soak::search,
        100,
        Soak::scan,
        1000,
        this::change,
        2000,
        Soak::maintain,
        20_000,
        this::misbehave,
        500);
  }

  private static Row row(long id) {
    Random random = new Random(id);
    byte[] blob = new byte[random.nextInt(500)];
    float[] vector = new float[DIMENSIONS];
    random.nextBytes(blob);
    IntStream.range(0, DIMENSIONS).forEach(at -> vector[at] = random.nextFloat());
    return Row.of(Map.of("id", id, "blob", blob, "vector", vector));
  }

  private static long anyId() {
    return ThreadLocalRandom.current().nextLong(ROWS);
  }

  private static void lookUp(Table table) {
    long id = anyId();
    require(
        table.get(id).equals(Optional.of(row(id))) && table.getAsync(id).join().isPresent(),
        "a row is wrong");
  }

  private void ingest(Table table) {
    table.ingest(List.of(row(nextId.getAndIncrement())));
  }

  private static void search(Table table) {
    require(
        table
                .search("vector", requireNonNull(row(anyId()).getFloats("vector")))
                .select("id")
                .rows()
                .size()
            == 10,
        "too few neighbours");
  }

  private static void scan(Table table) {
    try (var allocator = new RootAllocator();
        var reader = table.scan().where("id < ?", ROWS).toArrow(allocator)) {
      long rows = 0;
      while (reader.loadNextBatch()) {
        rows += reader.getVectorSchemaRoot().getRowCount();
      }
      require(rows == ROWS, "a scan gave " + rows + " rows");
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private void change(Table table) {
    table.upsert(
        LongStream.generate(Soak::anyId).distinct().limit(50).mapToObj(Soak::row).toList());
    table.delete("id >= ? AND id < ?", ROWS, nextId.get() - 100);
  }

  private static void maintain(Table table) {
    table.createIndex("vector", IndexOptions.of(IndexType.IVF_RQ));
    table.maintain(CLEANUP_AGE);
  }

  /** Leaves handles open, and gives calls up. */
  private void misbehave(Table table) {
    table.scan().rows().iterator().next();
    require(table.openBlob(anyId(), "blob").isPresent(), "a blob is missing");
    try (Session own = Session.builder().build()) {
      own.open(uri, options.timeout(Duration.ofMillis(2))).count("id > 5");
    } catch (CallTimeoutException expected) {
      // Whether it is in time or not, it must leave nothing behind.
    }
  }

  private static void require(boolean condition, String problem) {
    if (!condition) {
      throw new IllegalStateException(problem);
    }
  }
}
