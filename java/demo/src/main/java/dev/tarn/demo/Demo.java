package dev.tarn.demo;

import dev.tarn.IndexOptions;
import dev.tarn.IndexType;
import dev.tarn.Row;
import dev.tarn.Session;
import dev.tarn.Source;
import dev.tarn.Table;
import dev.tarn.Tarn;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;

/** A tour of Tarn in a temporary folder. */
public final class Demo {
  private static final int ROWS = 50_000;
  private static final int DIMENSIONS = 128;
  private static final int THREADS = 12;
  private static final int TOPICS = 100;

  private static final Schema SCHEMA =
      new Schema(
          List.of(
              Field.notNullable("id", ArrowType.Utf8.INSTANCE),
              Field.nullable("topic", new ArrowType.Int(64, true)),
              Field.nullable("image", ArrowType.Binary.INSTANCE),
              new Field(
                  "vector",
                  FieldType.nullable(new ArrowType.FixedSizeList(DIMENSIONS)),
                  List.of(
                      Field.nullable(
                          "item", new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE))))));

  private Demo() {}

  public static void main(String[] arguments) throws IOException {
    Path folder = Files.createTempDirectory("tarn-demo");
    try {
      tour(folder.toString());
    } finally {
      try (Stream<Path> paths = Files.walk(folder)) {
        paths.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
      }
    }
  }

  private static void tour(String uri) {
    // Off, so that the ingested rows stay in the WAL until this program merges them.
    Session.global().setAutoMerge(false);
    List<Row> photos = photos(0, ROWS);
    List<Row> late = photos(ROWS, ROWS + 10);
    String lateId = "photo-" + ROWS;

    try (Table table = Tarn.create(uri, SCHEMA, "id")) {
      step("append " + ROWS + " rows", () -> "version " + table.append(photos).version());
      step("open 144 times from " + THREADS + " threads", () -> openFromThreads(uri));
      step(
          "ingest 10 rows",
          () -> {
            table.ingest(late);
            return table.count(Source.WAL) + " rows pending";
          });
      step(
          "get a merged row",
          () -> table.lookup().select("id", "topic", "image").get("photo-42").orElseThrow());
      step(
          "get an unmerged row",
          () -> table.lookup().select("id", "topic", "image").get(lateId).orElseThrow());
      step("get a blob", () -> table.getBlob("photo-42", "image").orElseThrow().length + " bytes");
      step(
          "merge the WAL",
          () ->
              "version "
                  + table.mergeWal()
                  + ", "
                  + table.count(Source.BASE)
                  + " rows in the base");
      step(
          "build an IVF_RQ index",
          () -> "version " + table.createIndex("vector", IndexOptions.of(IndexType.IVF_RQ)));
      step(
          "search near photo-42",
          () -> table.search("vector", vector(42)).limit(3).refine(2).select("id").rows());
    }
    System.out.println("\nAll that took " + Session.global().stats().requests() + " requests.");
  }

  private static String openFromThreads(String uri) {
    Runnable opens =
        () -> IntStream.range(0, 144 / THREADS).forEach(open -> Tarn.open(uri).close());
    Stream.generate(() -> CompletableFuture.runAsync(opens, task -> new Thread(task).start()))
        .limit(THREADS)
        .toList()
        .forEach(CompletableFuture::join);
    return Session.global().stats().storesBuilt() + " store built in all";
  }

  private static void step(String name, Supplier<Object> work) {
    long start = System.nanoTime();
    Object outcome = work.get();
    System.out.printf("%-32s %8.1f ms   %s%n", name, (System.nanoTime() - start) / 1e6, outcome);
  }

  private static List<Row> photos(int from, int to) {
    return IntStream.range(from, to)
        .mapToObj(
            n ->
                Row.of(
                    Map.of(
                        "id",
                        "photo-" + n,
                        "topic",
                        n % TOPICS,
                        "image",
                        new byte[256],
                        "vector",
                        vector(n))))
        .toList();
  }

  /** Near its topic's centre. */
  private static float[] vector(int photo) {
    Random topic = new Random(-1 - photo % TOPICS);
    Random noise = new Random(photo);
    float[] vector = new float[DIMENSIONS];
    for (int at = 0; at < DIMENSIONS; at++) {
      vector[at] = topic.nextFloat() + noise.nextFloat() / 2;
    }
    return vector;
  }
}
