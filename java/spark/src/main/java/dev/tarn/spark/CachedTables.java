package dev.tarn.spark;

import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.storage.StorageLevel;
import scala.Option;

/**
 * Keeps {@code CACHE TABLE} in force while a table changes.
 *
 * <p>Spark's cache holds one view of a table, which no later view equals. After a write, nothing
 * would use those rows again, and not even {@code UNCACHE TABLE} would find them. So whenever the
 * catalog loads a new view, the old view's rows are freed and the new one is cached in its place.
 */
final class CachedTables {
  private static final int MAX_TABLES = 10_000;

  private final BaseCatalog catalog;

  /** The table that has gone longest without a query comes first. */
  private final Map<Identifier, Table> lastLoaded = new LinkedHashMap<>();

  CachedTables(BaseCatalog catalog) {
    this.catalog = catalog;
  }

  /** It reads no rows: the next query fills the cache. */
  synchronized void moveTo(Identifier name, Table newest) {
    Table earlier = lastLoaded.remove(name);
    lastLoaded.put(name, newest);
    if (lastLoaded.size() > MAX_TABLES) {
      lastLoaded.remove(lastLoaded.keySet().iterator().next());
    }
    SparkSession spark = SparkSession.active();
    if (earlier == null || earlier.equals(newest) || spark.sharedState().cacheManager().isEmpty()) {
      return;
    }
    Dataset<Row> outdated = rowsOf(spark, name, earlier);
    StorageLevel level = outdated.storageLevel();
    if (!level.equals(StorageLevel.NONE())) {
      outdated.unpersist();
      rowsOf(spark, name, newest).persist(level);
    }
  }

  private Dataset<Row> rowsOf(SparkSession spark, Identifier name, Table view) {
    return catalog.dataFrameOf(
        spark, DataSourceV2Relation.create(view, Option.apply(catalog), Option.apply(name)));
  }
}
