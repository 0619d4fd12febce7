package dev.tarn.spark;

import static dev.tarn.testing.Fields.LONG;
import static dev.tarn.testing.Fields.field;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tarn.Table;
import dev.tarn.TableExistsException;
import dev.tarn.Tarn;
import dev.tarn.VersionInfo;
import dev.tarn.testing.S3Front;
import dev.tarn.testing.S3Front.Fate;
import dev.tarn.testing.S3Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.Test;

class WriteTest extends OnSpark {
  @Test
  void eachSaveModeAndAnUpsert() {
    write(pairs(0, 4, "0")).save(uri());
    assertThatThrownBy(() -> write(pairs(9, 10, "0")).save(uri()))
        .isInstanceOf(TableExistsException.class);
    write(pairs(9, 10, "0")).mode("ignore").save(uri());
    write(pairs(4, 5, "1").select("n", "id")).mode("append").save(uri());
    write(pairs(3, 6, "2")).mode("append").option("upsert", true).save(uri());
    assertThat(shown(read())).containsExactly("0 0", "1 0", "2 0", "3 2", "4 2", "5 2");

    write(read().where("n = 2")).mode("overwrite").save(uri());
    assertThat(shown(read())).containsExactly("3 2", "4 2", "5 2");
    assertThat(Tarn.open(uri()).versions())
        .map(VersionInfo::operation)
        .containsExactly("overwrite", "upsert", "append", "append", "create");
  }

  @Test
  void aKeyThatTwoTasksOrTheTableHaveFailsTheWholeWrite() {
    assertThatThrownBy(() -> write(pairs(0, 4, "0").selectExpr("id % 2 AS id", "n")).save(uri()))
        .hasStackTraceContaining("is given more than once");
    assertThat(read().count()).isZero();
    write(pairs(0, 1, "0")).save(uri());
    ingest(uri(), 7, 0);

    assertThatThrownBy(() -> write(pairs(4, 8, "1")).mode("append").save(uri()))
        .hasStackTraceContaining("key 7 is already in the table");
    assertThat(shown(read())).containsExactly("0 0", "7 0");
  }

  /** The last row fails that many attempts, after the task has handed Tarn a batch. */
  private static Dataset<Row> failing(int attempts) {
    return spark
        .range(140_000)
        .coalesce(2)
        .filter(
            (FilterFunction<Long>)
                id -> {
                  if (id == 139_999 && TaskContext.get().attemptNumber() < attempts) {
                    throw new IllegalStateException("on purpose");
                  }
                  return true;
                })
        .toDF();
  }

  @Test
  void aTaskThatIsTriedAgainWritesOnceAndAJobThatFailsWritesNothing() {
    failing(1).write().format("tarn").save(uri());
    assertThatThrownBy(() -> failing(2).write().format("tarn").mode("overwrite").save(uri()))
        .hasStackTraceContaining("on purpose");

    assertThat(shown(read().selectExpr("count(*)", "count(DISTINCT id)")))
        .containsExactly("140000 140000");
    assertThat(Tarn.open(uri()).verify().problems()).isEmpty();
  }

  @Test
  void whatCannotBeStoredIsRefusedByNameBeforeAnyTaskRuns() {
    Dataset<Row> never = spark.range(1).where("raise_error('a task ran') IS NULL").toDF();
    assertThatThrownBy(
            () -> write(never.selectExpr("id", "array(INTERVAL 1 YEAR) AS terms")).save(uri()))
        .hasMessageContaining("column \"terms\" has the type INTERVAL YEAR");
    assertThatThrownBy(() -> write(never).option("vector.id", 2).save(uri()))
        .hasMessageContaining("a vector is array<float>");
    assertThatThrownBy(() -> write(never).partitionBy("id").save(uri()))
        .hasMessageContaining("no partitions");
    Tarn.create(
        uri(),
        new Schema(
            List.of(
                field("id", LONG), field("seen", new ArrowType.Timestamp(TimeUnit.SECOND, "UTC")))),
        null);
    assertThatThrownBy(
            () ->
                never
                    .selectExpr("id", "now() AS seen")
                    .write()
                    .format("tarn")
                    .mode("append")
                    .save(uri()))
        .hasStackTraceContaining("column \"seen\" is timestamp(s)");
  }

  @Test
  void aVectorOfAnotherLengthIsRefused() {
    Dataset<Row> rows =
        spark.range(3).selectExpr("id", "array_repeat(1F, CAST(2 + id DIV 2 AS INT)) AS Embedding");
    assertThatThrownBy(() -> write(rows).option("vector.embedding", 2).save(uri()))
        .hasStackTraceContaining("column \"Embedding\" is vector(2)");
  }

  @Test
  void aStreamWritesEachBatchOnceThoughItIsRunAgain() throws Exception {
    Path input = Files.createDirectory(folder.resolve("input"));
    Path checkpoint = folder.resolve("checkpoint");
    for (int batch = 0; batch < 3; batch++) {
      Files.writeString(input.resolve(batch + ".csv"), batch + "\n");
      spark
          .readStream()
          .schema("id BIGINT")
          .csv(input.toString())
          .writeStream()
          .format("tarn")
          .trigger(Trigger.AvailableNow())
          .option("checkpointLocation", checkpoint.toString())
          .start(uri())
          .awaitTermination();
      // As if the driver had died between Tarn's commit and its own.
      Files.delete(checkpoint.resolve("commits/" + batch));
      Files.delete(checkpoint.resolve("commits/." + batch + ".crc"));
    }
    assertThat(shown(read())).containsExactly("0", "1", "2");

    String counts = folder.resolve("counts").toString();
    spark
        .readStream()
        .schema("id BIGINT")
        .option("maxFilesPerTrigger", 2)
        .csv(input.toString())
        .selectExpr("id % 2 AS id")
        .groupBy("id")
        .count()
        .writeStream()
        .format("tarn")
        .outputMode("update")
        .option("key", "id")
        .option("upsert", true)
        .trigger(Trigger.AvailableNow())
        .option("checkpointLocation", checkpoint + "2")
        .start(counts)
        .awaitTermination();
    assertThat(shown(spark.read().format("tarn").load(counts))).containsExactly("0 2", "1 1");
  }

  @Test
  void aCommitWhoseOutcomeIsUnknownDeletesNothing() throws IOException {
    String uri = S3Server.newUri();
    try (S3Front front = new S3Front(S3Server.shared().port())) {
      AtomicInteger manifests = new AtomicInteger();
      front.setRule(
          (method, target) -> {
            boolean isCommit = method.equals("PUT") && target.endsWith(".manifest");
            if (isCommit && manifests.incrementAndGet() == 2) {
              return Fate.DONE_BUT_REFUSED;
            }
            return manifests.get() >= 2 && target.endsWith(".manifest") ? Fate.REFUSED : Fate.PASS;
          });
      assertThatThrownBy(() -> write(pairs(0, 4, "id")).options(front.options()).save(uri))
          .hasStackTraceContaining("CommitUnknownException");
    }
    Table table = Tarn.open(uri, S3Server.shared().options());
    assertThat(table.count()).isEqualTo(4);
    assertThat(table.verify().problems()).isEmpty();
  }

  @Test
  void noSecretIsInAPlan() {
    Map<String, String> options = new HashMap<>(S3Server.shared().options());
    options.put("azure_storage_account_key", "tarn-test-secret");
    String uri = S3Server.newUri();
    var plans = new ConcurrentLinkedQueue<String>();
    CountDownLatch ended = new CountDownLatch(3);
    SparkListener listener =
        new SparkListener() {
          @Override
          public void onOtherEvent(SparkListenerEvent event) {
            if (event instanceof SparkListenerSQLExecutionStart start) {
              plans.add(start.physicalPlanDescription());
              ended.countDown();
            }
          }
        };
    spark.sparkContext().addSparkListener(listener);
    write(pairs(0, 4, "id")).options(options).save(uri);
    Dataset<Row> rows = spark.read().format("tarn").options(options).load(uri).where("n > 1");
    Dataset<Row> joined = TarnSpark.at(spark, uri, options).lookUp(rows.select("id"), "id");
    assertThat(joined.collectAsList()).hasSize(2);
    plans.add(joined.queryExecution().toString());
    assertThat(catchThrowable(ended::await)).isNull();
    spark.sparkContext().removeSparkListener(listener);

    assertThat(String.join("", plans))
        .contains("SaveIntoDataSource", "AppendData", uri)
        .doesNotContain("tarn-test-secret");
  }

  @Test
  void hadoopsSettingsBecomeStorageOptions() {
    Configuration hadoop = new Configuration();
    Map.of(
            "access.key",
            "all",
            "secret.key",
            "s",
            "bucket.b.access.key",
            "own",
            "endpoint",
            "s3.eu-west-3.amazonaws.com",
            "encryption.algorithm",
            "SSE-KMS",
            "encryption.key",
            "k")
        .forEach((name, value) -> hadoop.set("fs.s3a." + name, value));
    assertThat(
            S3aSettings.beneath(
                Map.of("fs.s3a.session.token", "t"), "s3a://b/t", new Configuration(hadoop)))
        .isEqualTo(
            Map.of(
                "aws_access_key_id",
                "own",
                "aws_secret_access_key",
                "s",
                "aws_session_token",
                "t",
                "aws_endpoint",
                "https://s3.eu-west-3.amazonaws.com",
                "aws_region",
                "eu-west-3",
                "aws_server_side_encryption",
                "aws:kms",
                "aws_sse_kms_key_id",
                "k"));
    assertThat(S3aSettings.beneath(Map.of("aws_profile", "p", "region", "r"), "s3://c", hadoop))
        .doesNotContainKeys("aws_access_key_id", "aws_region");
    hadoop.set("fs.s3a.aws.credentials.provider", "com.example.VaultProvider");
    assertThatThrownBy(() -> S3aSettings.beneath(Map.of(), "s3://c", hadoop))
        .hasMessageContaining("com.example.VaultProvider");
  }
}
