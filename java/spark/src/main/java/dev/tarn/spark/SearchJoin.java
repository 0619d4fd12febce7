package dev.tarn.spark;

import dev.tarn.SchemaMismatchException;
import dev.tarn.Search;
import dev.tarn.Table;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Joins each query with its nearest rows. */
final class SearchJoin extends Enrichment {
  private static final long serialVersionUID = 1L;
  private static final int BATCH_ROWS = 128;

  private final int queryPosition;
  private final String vectorColumn;
  private final TarnSpark.SearchSettings settings;

  private SearchJoin(
      Pinned view,
      StructType added,
      int queryPosition,
      String vectorColumn,
      TarnSpark.SearchSettings settings) {
    super(view, added, BATCH_ROWS);
    this.queryPosition = queryPosition;
    this.vectorColumn = vectorColumn;
    this.settings = settings;
  }

  static Dataset<Row> of(
      Dataset<Row> queries,
      String queryColumn,
      Pinned view,
      String vectorColumn,
      TarnSpark.SearchSettings settings,
      List<String> columns) {
    StructField query = Types.find(queries.schema(), queryColumn);
    if (!(query.dataType() instanceof ArrayType array
        && array.elementType() instanceof NumericType)) {
      throw new SchemaMismatchException(
          "column \""
              + query.name()
              + "\" is "
              + query.dataType().simpleString()
              + ", but a query is an array of numbers");
    }
    String vectors = Types.find(view.schema(), vectorColumn).name();
    StructType added =
        select(view, columns, vectors).add(Search.DISTANCE, DataTypes.FloatType, false);
    SearchJoin join =
        new SearchJoin(view, added, queries.schema().fieldIndex(query.name()), vectors, settings);
    // A search for no query fails on the driver for all that is wrong with the others.
    var unused = view.read(table -> join.enrich(table, List.of()));
    return join.applyTo(queries);
  }

  @Override
  Stream<Row> enrich(Table table, List<Row> batch) {
    List<Row> queries = batch.stream().filter(row -> !row.isNullAt(queryPosition)).toList();
    Search search =
        settings.apply(table.search(vectorColumn, queries.stream().map(this::vector).toList()));
    var found =
        search.select(Arrays.copyOf(addedColumns(), addedColumns().length - 1)).batch().iterator();
    return queries.stream()
        .flatMap(query -> found.next().stream().map(neighbour -> joined(query, neighbour)));
  }

  private float[] vector(Row query) {
    List<Number> numbers = query.getList(queryPosition);
    float[] vector = new float[numbers.size()];
    int at = 0;
    for (Number number : numbers) {
      vector[at++] = number == null ? Float.NaN : number.floatValue();
    }
    return vector;
  }
}
