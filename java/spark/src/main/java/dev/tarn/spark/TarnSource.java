package dev.tarn.spark;

import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.CreatableRelationProvider;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.jspecify.annotations.Nullable;

/** The format {@code tarn}, for tables that are named by their URI. */
public final class TarnSource
    implements DataSourceRegister, TableProvider, CreatableRelationProvider {
  static final String NAME = "tarn";

  /**
   * To find any format, Spark makes the source of every format, and gives up if one fails. So this
   * class is compiled for Java 8, and loads no other until it is used.
   */
  private @Nullable Format format;

  private Format format() {
    if (format == null) {
      Requirements.check();
      format = new Format();
    }
    return format;
  }

  @Override
  public String shortName() {
    return NAME;
  }

  @Override
  public boolean supportsExternalMetadata() {
    return true;
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    return format().inferSchema(options);
  }

  @Override
  public Table getTable(StructType columns, Transform[] partitioning, Map<String, String> options) {
    return format().getTable(columns, partitioning, options);
  }

  @Override
  public BaseRelation createRelation(
      SQLContext context,
      SaveMode mode,
      scala.collection.immutable.Map<String, String> options,
      Dataset<Row> rows) {
    return format().createRelation(context, mode, options, rows);
  }

  /** Spark 4 asks this. {@link #getTable} has refused by name what can't be stored. */
  @SuppressWarnings("MissingOverride")
  public boolean supportsDataType(DataType type) {
    return true;
  }
}
