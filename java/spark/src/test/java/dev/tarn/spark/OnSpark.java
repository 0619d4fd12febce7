package dev.tarn.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.Table;
import dev.tarn.Tarn;
import dev.tarn.testing.Folders;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.io.TempDir;

/** Gives a test Spark in local mode, where a task is tried twice, and a place for a table. */
abstract class OnSpark {
  static final Path WAREHOUSE = Path.of("build", "warehouse").toAbsolutePath();
  static final SparkSession spark = start();

  @TempDir Path folder;

  private static SparkSession start() {
    Folders.delete(WAREHOUSE);
    return SparkSession.builder()
        .master("local[2,2]")
        .config("spark.ui.enabled", false)
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.sql.shuffle.partitions", 2)
        .config("spark.sql.session.timeZone", "America/New_York")
        .config("spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED")
        .config("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
        .config("spark.sql.warehouse.dir", WAREHOUSE.resolve("spark").toString())
        .config("spark.sql.catalog.lake", TarnCatalog.class.getName())
        .config("spark.sql.catalog.lake.warehouse", WAREHOUSE.resolve("lake").toString())
        .config("spark.tarn.auto_merge", false)
        .getOrCreate();
  }

  String uri() {
    return folder.resolve("table").toString();
  }

  Dataset<Row> read() {
    return spark.read().format("tarn").load(uri());
  }

  /** The columns id, a key, and n. */
  static Dataset<Row> pairs(long from, long to, String n) {
    return spark.range(from, to, 1, 2).selectExpr("id", "CAST(" + n + " AS BIGINT) AS n");
  }

  static DataFrameWriter<Row> write(Dataset<Row> rows) {
    return rows.write().format("tarn").option("key", "id");
  }

  static void ingest(String uri, long id, long n) {
    try (Table table = Tarn.open(uri)) {
      table.ingest(List.of(dev.tarn.Row.of(Map.of("id", id, "n", n))));
    }
  }

  static List<String> sql(String query) {
    return shown(spark.sql(query));
  }

  /** Sorted. */
  static List<String> shown(Dataset<Row> rows) {
    return rows.collectAsList().stream().map(row -> row.mkString(" ")).sorted().toList();
  }

  static void assertSame(Dataset<Row> actual, Dataset<Row> expected) {
    assertThat(actual.schema().catalogString()).isEqualTo(expected.schema().catalogString());
    String json = "to_json(struct(*))";
    assertThat(shown(actual.selectExpr(json))).isEqualTo(shown(expected.selectExpr(json)));
  }

  static String plan(Dataset<Row> rows) {
    return rows.queryExecution().executedPlan().toString();
  }
}
