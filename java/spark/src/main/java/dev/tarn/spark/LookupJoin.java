package dev.tarn.spark;

import dev.tarn.InvalidInputException;
import dev.tarn.SchemaMismatchException;
import dev.tarn.Table;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A left join on a table's key, by lookups. */
final class LookupJoin extends Enrichment {
  private static final long serialVersionUID = 1L;
  private static final int BATCH_ROWS = 1024;
  private static final Set<DataType> INTEGERS =
      Set.of(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType, DataTypes.LongType);

  private final int keyPosition;

  private LookupJoin(Pinned view, StructType added, int keyPosition) {
    super(view, added, BATCH_ROWS);
    this.keyPosition = keyPosition;
  }

  static Dataset<Row> of(Dataset<Row> rows, String keyColumn, Pinned view, List<String> columns) {
    String key =
        view.read(Table::keyColumn)
            .orElseThrow(
                () -> new InvalidInputException(view.place() + ": the table has no key column"));
    StructField given = Types.find(rows.schema(), keyColumn);
    DataType stored = view.schema().apply(key).dataType();
    if (!given.dataType().equals(stored)
        && !INTEGERS.containsAll(List.of(given.dataType(), stored))) {
      throw new SchemaMismatchException(
          "column \"%s\" is %s, and the table's key is %s"
              .formatted(given.name(), given.dataType().simpleString(), stored.simpleString()));
    }
    return new LookupJoin(view, select(view, columns, key), rows.schema().fieldIndex(given.name()))
        .applyTo(rows);
  }

  @Override
  Stream<Row> enrich(Table table, List<Row> batch) {
    List<Object> keys =
        batch.stream().map(row -> row.get(keyPosition)).filter(Objects::nonNull).toList();
    var found = table.lookup().select(addedColumns()).getAll(keys).iterator();
    return batch.stream()
        .map(row -> joined(row, row.isNullAt(keyPosition) ? null : found.next().orElse(null)));
  }
}
