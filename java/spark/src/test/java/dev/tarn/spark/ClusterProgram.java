package dev.tarn.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.IndexOptions;
import dev.tarn.IndexType;
import dev.tarn.Session;
import dev.tarn.SessionStats;
import dev.tarn.Table;
import dev.tarn.testing.S3Front;
import dev.tarn.testing.S3Server;
import dev.tarn.testing.Traffic;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A driver with two executor JVMs, which reach S3 by Hadoop's settings. */
public final class ClusterProgram {
  private static final int TASKS = 144;

  private final SparkSession spark;
  private final S3Front front;
  private final String uri = S3Server.newUri().replace("s3:", "s3a:");

  private ClusterProgram(S3Front front) {
    this.front = front;
    Map<String, String> options = front.options();
    spark =
        SparkSession.builder()
            .config("spark.hadoop.fs.s3a.endpoint", options.get("aws_endpoint"))
            .config("spark.hadoop.fs.s3a.endpoint.region", options.get("aws_region"))
            .config("spark.hadoop.fs.s3a.access.key", options.get("aws_access_key_id"))
            .config("spark.hadoop.fs.s3a.secret.key", options.get("aws_secret_access_key"))
            .config("spark.tarn.auto_merge", false)
            .getOrCreate();
  }

  public static void main(String[] port) throws IOException {
    try (S3Front front = new S3Front(Integer.parseInt(port[0]))) {
      ClusterProgram program = new ClusterProgram(front);
      try {
        program.manyTasksShareOneStoreInEachExecutor();
        program.aJobOutlivesAMerge();
        program.executorsBuildAnIndex();
        program.anExecutorThatDiesInAWriteChangesNothing();
      } finally {
        program.spark.stop();
      }
    }
    System.out.println("all held");
  }

  private Dataset<Row> read() {
    return spark.read().format("tarn").option("part_bytes", 1).load(uri);
  }

  private Dataset<Row> rows(long from, long to, int tasks) {
    return spark.range(from, to, 1, tasks).selectExpr("id", "array(CAST(id AS FLOAT), 1F) AS v");
  }

  private void manyTasksShareOneStoreInEachExecutor() {
    rows(0, 0, 1).write().format("tarn").option("key", "id").option("vector.v", 2).save(uri);
    Traffic write =
        front.measure(() -> rows(0, TASKS, TASKS).write().format("tarn").mode("append").save(uri));
    Dataset<Row> all = read().selectExpr("id", "v[0]");
    assertThat(all.rdd().getNumPartitions()).isEqualTo(TASKS);
    Traffic scan = front.measure(() -> assertThat(all.collectAsList()).hasSize(TASKS));
    Dataset<Row> joined =
        TarnSpark.at(spark, uri).lookUp(spark.range(0, TASKS, 1, TASKS).toDF(), "id");
    Traffic lookups =
        front.measure(() -> assertThat(joined.where("v[0] = id").collectAsList()).hasSize(TASKS));

    assertThat(List.of(scan, lookups))
        .allSatisfy(traffic -> assertThat(traffic.requests("list-type")).isZero());
    System.out.printf(
        "| write, for each task | %d PUT |%n",
        write.exchanges().stream().filter(exchange -> exchange.method().equals("PUT")).count()
            / TASKS);
    System.out.printf(
        "| its commit, for each task | %d GET |%n", write.requests("/keys/") / TASKS - 1);
    System.out.printf("| scan, for each small file | %d GET |%n", scan.requests("/data/") / TASKS);
    assertThat(scan.requests() - scan.requests("/data/")).isLessThanOrEqualTo(2 * 2);
    assertThat(lookups.requests() - lookups.requests("/data/")).isLessThanOrEqualTo(2 * 2);
    assertThat(lookups.requests("/data/")).isLessThanOrEqualTo(2 * TASKS);

    Set<String> sessions =
        Set.copyOf(
            spark
                .range(0, TASKS, 1, 16)
                .map(
                    (MapFunction<Long, String>)
                        task -> {
                          SessionStats stats = Session.global().stats();
                          LockSupport.parkNanos(5_000_000);
                          return "%s: stores=%d, threads=%d"
                              .formatted(
                                  SparkEnv.get().executorId(),
                                  stats.storesBuilt(),
                                  stats.gauges().get("cpu.threads"));
                        },
                    Encoders.STRING())
                .collectAsList());
    assertThat(sessions)
        .containsExactlyInAnyOrder("0: stores=1, threads=1", "1: stores=1, threads=1");
  }

  private void aJobOutlivesAMerge() {
    try (Table table = TarnSpark.at(spark, uri).open()) {
      table.compact();
      LongStream.range(TASKS, TASKS + 3)
          .forEach(id -> table.ingest(List.of(dev.tarn.Row.of(Map.of("id", id)))));
      Dataset<Row> pinned = spark.read().format("tarn").load(uri).select("id");
      CompletableFuture<Void> hasBegun = new CompletableFuture<>();
      CompletableFuture<Void> merged =
          hasBegun.thenRunAsync(
              () -> {
                table.delete("id < 10");
                table.maintain();
              });
      front.setRule(
          (method, target) -> {
            if (target.endsWith(".gen") && hasBegun.complete(null)) {
              merged.join();
            }
            return S3Front.Fate.PASS;
          });

      assertThat(pinned.as(Encoders.LONG()).collectAsList())
          .containsExactlyElementsOf(LongStream.range(0, TASKS + 3).boxed().toList());
      assertThat(merged).isCompleted();
      assertThat(table.info().pendingGenerations()).isZero();
    }
  }

  private void executorsBuildAnIndex() {
    TarnSpark table = TarnSpark.at(spark, uri);
    Traffic build =
        front.measure(() -> table.createIndex("v", IndexOptions.of(IndexType.IVF_FLAT), 4));

    assertThat(build.requests("/indexes/")).isEqualTo(4);
    assertThat(
            table
                .search(rows(20, 30, 2).toDF("query", "q"), "q", "v", 1, List.of("id"))
                .where("id = query")
                .count())
        .isEqualTo(10);
  }

  private void anExecutorThatDiesInAWriteChangesNothing() {
    try (Table table = TarnSpark.at(spark, uri).open()) {
      table.cleanup(Duration.ZERO);
      long before = table.version();
      long rows = table.count();
      // By then the task has stored fragments, since the budget makes them small.
      rows(1000, 601_000, 2)
          .filter(
              (FilterFunction<Row>)
                  row -> {
                    if (row.getLong(0) == 600_999 && TaskContext.get().attemptNumber() == 0) {
                      Runtime.getRuntime().halt(137);
                    }
                    return true;
                  })
          .write()
          .format("tarn")
          .mode("append")
          .save(uri);

      assertThat(table.version()).isEqualTo(before + 1);
      assertThat(table.count()).isEqualTo(rows + 600_000);
      // Each finished task leaves its key run, and the dead one its fragments.
      assertThat(table.cleanup(Duration.ZERO).files()).isGreaterThan(2);
      assertThat(table.verify().problems()).isEmpty();
    }
  }
}
