package dev.tarn.spark;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * A catalog of the tables under one URI. Set {@code spark.sql.catalog.NAME} to this class, and
 * {@code spark.sql.catalog.NAME.warehouse} to the URI. Its other settings are storage options.
 */
public final class TarnCatalog extends BaseCatalog {
  /** The earliest Spark that this bundle runs on. */
  static final String SPARK_LINE = "3.5";

  @Override
  Dataset<Row> dataFrameOf(SparkSession spark, LogicalPlan plan) {
    return Dataset.ofRows(spark, plan);
  }
}
