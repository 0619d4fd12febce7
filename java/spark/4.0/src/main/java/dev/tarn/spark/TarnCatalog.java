package dev.tarn.spark;

import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.classic.Dataset;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.ProcedureCatalog;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;

/**
 * A catalog of the tables under one URI. Set {@code spark.sql.catalog.NAME} to this class, and
 * {@code spark.sql.catalog.NAME.warehouse} to the URI. Its other settings are storage options.
 */
public final class TarnCatalog extends BaseCatalog implements ProcedureCatalog {
  /** The earliest Spark that this bundle runs on. */
  static final String SPARK_LINE = "4.0";

  @Override
  public UnboundProcedure loadProcedure(Identifier name) {
    return Procedures.named(name(), name);
  }

  /** Spark calls this from 4.1 on, for {@code SHOW PROCEDURES}. */
  public Identifier[] listProcedures(String[] namespace) {
    return Procedures.in(namespace);
  }

  @Override
  org.apache.spark.sql.Dataset<Row> dataFrameOf(SparkSession spark, LogicalPlan plan) {
    return Dataset.ofRows((org.apache.spark.sql.classic.SparkSession) spark, plan);
  }
}
