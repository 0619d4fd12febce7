package dev.tarn.bench;

import static java.util.Objects.requireNonNull;

import dev.tarn.spark.TarnSpark;
import dev.tarn.testing.Folders;
import dev.tarn.testing.S3Front;
import dev.tarn.testing.S3Server;
import dev.tarn.testing.Traffic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;

/**
 * Scans and a lookup join on one Spark, with Tarn, Parquet and Lance in turns. It prints its
 * figures, one to a line.
 */
public final class OnSpark {
  private static final long ROWS = 10_000_000;
  private static final long VECTOR_ROWS = 1_000_000;
  private static final int KEYS = 10_000;
  private static final int WARM_UPS = 2;
  private static final int ROUNDS = 5;

  /** Gives each number below {@link #ROWS} another, so that the keys are in no order. */
  private static final String KEY = "concat('item-', lpad(id * 7368787 % " + ROWS + ", 10, '0'))";

  private static final List<String> FORMATS = List.of("tarn", "parquet", "lance");

  private final SparkSession spark =
      SparkSession.builder()
          .master("local[*]")
          .config("spark.ui.enabled", false)
          .config("spark.driver.host", "127.0.0.1")
          .getOrCreate();
  private final Path folder;
  private long nextKey;

  private OnSpark(Path folder) {
    this.folder = folder;
  }

  public static void main(String[] folder) throws IOException {
    OnSpark benchmark = new OnSpark(Path.of(folder[0]).toAbsolutePath());
    try {
      benchmark.run();
    } finally {
      benchmark.spark.stop();
    }
  }

  private void run() throws IOException {
    write(
        "records",
        spark
            .range(ROWS)
            .selectExpr(
                KEY + " AS id",
                "xxhash64(id) AS n",
                "hash(id, 1) / 1e7 AS price",
                "pmod(hash(id, 2), 100) AS category",
                "sha1(string(id)) AS text"),
        Map.of());
    write(
        "vectors",
        spark
            .range(VECTOR_ROWS)
            .selectExpr(
                KEY + " AS id",
                "transform(sequence(1, 128), d -> float(hash(id, d) / 2e9)) AS vector"),
        Map.of("vector.vector", "128"));

    compare("scan, all columns", format -> read("records", format));
    compare(
        "scan, sum by category",
        format -> read("records", format).groupBy("category").sum("price"));
    compare("scan, 1% pass a filter", format -> read("records", format).where("category = 7"));
    compare("scan, vectors", format -> read("vectors", format));
    compare(
        "lookup join",
        format ->
            format.equals("tarn")
                ? lookUp(TarnSpark.at(spark, uri("records", format)))
                : read("records", format).join(functions.broadcast(keys()), "id"));
    countRequests();
  }

  private String uri(String table, String format) {
    return folder.resolve(table + "." + format).toString();
  }

  private void write(String table, Dataset<Row> rows, Map<String, String> tarnOptions)
      throws IOException {
    Path done = folder.resolve(table + ".done");
    if (Files.exists(done)) {
      return;
    }
    FORMATS.forEach(format -> Folders.delete(Path.of(uri(table, format))));
    rows.write().parquet(uri(table, "parquet"));
    read(table, "parquet")
        .write()
        .format("tarn")
        .option("key", "id")
        .options(tarnOptions)
        .save(uri(table, "tarn"));
    // Lance knows a vector by this mark.
    Metadata fixedSize = new MetadataBuilder().putLong("arrow.fixed-size-list.size", 128).build();
    Dataset<Row> forLance =
        tarnOptions.isEmpty()
            ? read(table, "parquet")
            : read(table, "parquet").withMetadata("vector", fixedSize);
    forLance.write().format("lance").save(uri(table, "lance"));
    Files.createFile(done);
  }

  private Dataset<Row> read(String table, String format) {
    return spark.read().format(format).load(uri(table, format));
  }

  /** Drawn at random, and others each time. */
  private Dataset<Row> keys() {
    nextKey += KEYS;
    return spark
        .range(nextKey, nextKey + KEYS)
        .selectExpr("pmod(xxhash64(id), " + ROWS + ") AS id")
        .selectExpr(KEY + " AS id");
  }

  private Dataset<Row> lookUp(TarnSpark table) {
    return table.lookUp(keys(), "id");
  }

  private void compare(String name, Function<String, Dataset<Row>> query) {
    Map<String, double[]> millis = new LinkedHashMap<>();
    FORMATS.forEach(format -> millis.put(format, new double[WARM_UPS + ROUNDS]));
    List<Long> counts =
        FORMATS.stream()
            .map(format -> name.startsWith("lookup") ? KEYS : query.apply(format).count())
            .distinct()
            .toList();
    if (counts.size() != 1) {
      throw new IllegalStateException(name + " gives " + counts + " rows");
    }
    for (int round = 0; round < WARM_UPS + ROUNDS; round++) {
      for (var entry : millis.entrySet()) {
        Dataset<Row> rows = query.apply(entry.getKey());
        long start = System.nanoTime();
        consume(rows);
        entry.getValue()[round] = (System.nanoTime() - start) / 1e6;
      }
    }
    Map<String, Double> medians = new LinkedHashMap<>();
    millis.forEach(
        (format, times) ->
            medians.put(
                format, Arrays.stream(times).skip(WARM_UPS).sorted().toArray()[ROUNDS / 2]));
    medians.forEach((format, median) -> print("Spark", name, format + " ms", median));
    double tarn = requireNonNull(medians.remove("tarn"));
    medians.forEach((format, median) -> print("Spark", name, format + " / tarn", median / tarn));
  }

  private static void consume(Dataset<Row> rows) {
    rows.write().format("noop").mode("append").save();
  }

  private void countRequests() throws IOException {
    Folders.delete(folder.resolve("s3"));
    try (S3Server server = S3Server.start(folder.resolve("s3"));
        S3Front front = new S3Front(server.port())) {
      String uri = S3Server.newUri();
      Map<String, Runnable> jobs = new LinkedHashMap<>();
      jobs.put(
          "write",
          () ->
              read("records", "parquet")
                  .write()
                  .format("tarn")
                  .option("key", "id")
                  .options(front.options())
                  .save(uri));
      jobs.put(
          "scan, all columns",
          () -> consume(spark.read().format("tarn").options(front.options()).load(uri)));
      jobs.put(
          "lookup join",
          () -> {
            if (lookUp(TarnSpark.at(spark, uri, front.options())).where("text IS NOT NULL").count()
                != KEYS) {
              throw new IllegalStateException("a key was not found");
            }
          });
      jobs.forEach(
          (name, job) -> {
            Traffic traffic = front.measure(job);
            for (String method : List.of("GET", "PUT")) {
              print(
                  "SparkRequests",
                  name,
                  method,
                  traffic.exchanges().stream()
                      .filter(exchange -> exchange.method().equals(method))
                      .count());
            }
            print(
                "SparkRequests",
                name,
                "MiB",
                (traffic.sentBytes() + traffic.receivedBytes()) >> 20);
          });
    }
  }

  private static void print(String benchmark, String row, String column, Number value) {
    System.out.println(String.join("\t", benchmark, row, column, value.toString()));
  }
}
