package dev.tarn.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.IndexInfo;
import dev.tarn.Metric;
import dev.tarn.testing.Examples;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

/** The SQL and the Java of docs/spark.md. */
public class PageTest extends OnSpark {
  private static final Path PAGE = Path.of(System.getProperty("docs"), "spark.md");

  /** What the example takes for granted. */
  public static class Scene {
    public final SparkSession spark = OnSpark.spark;
    public final Dataset<Row> orders = spark.sql("SELECT 1L AS item_id");
    public final Dataset<Row> queries = spark.sql("SELECT array(1F, 2F) AS q");
  }

  @Test
  void theExamplesRun() throws Exception {
    spark
        .range(100)
        .selectExpr("id", "int(id) AS n", "array(float(id), 1F) AS v")
        .createOrReplaceTempView("news");

    for (String statement : Examples.of(PAGE, "sql").get(0).lines().toList()) {
      sql(statement.replaceFirst(";.*", ""));
    }
    for (String block : Examples.of(PAGE, "java")) {
      Examples.run(block, Scene.class, "import dev.tarn.*; import dev.tarn.spark.*;", folder);
    }

    assertThat(TarnSpark.named(spark, "lake.depot.stock").open().info().indexes())
        .singleElement()
        .returns(100L, IndexInfo::rows)
        .returns(Metric.COSINE, IndexInfo::metric);
    sql("DROP TABLE lake.depot.stock");
  }
}
