package dev.tarn.spark;

import dev.tarn.InvalidInputException;
import dev.tarn.ScanPart;
import dev.tarn.SchemaMismatchException;
import dev.tarn.Source;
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
  private static final int MIN_BATCH_ROWS = 1024;
  private static final int MAX_BATCH_ROWS = 16_384;
  private static final long BATCH_BYTES = 8 << 20;
  private static final Set<DataType> INTEGERS =
      Set.of(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType, DataTypes.LongType);

  private final int keyPosition;

  private LookupJoin(Pinned view, StructType added, int keyPosition) {
    super(view, added, view.read(LookupJoin::batchRows));
    this.keyPosition = keyPosition;
  }

  /** The more keys a lookup has, the more of their rows share a request. */
  private static int batchRows(Table table) {
    List<ScanPart> parts = table.scan().source(Source.BASE).split(Long.MAX_VALUE);
    long rows = parts.stream().mapToLong(ScanPart::estimatedRows).sum();
    long bytes = parts.stream().mapToLong(ScanPart::estimatedBytes).sum();
    long fitting = BATCH_BYTES / Math.max(1, bytes / Math.max(1, rows));
    return (int) Math.max(MIN_BATCH_ROWS, Math.min(MAX_BATCH_ROWS, fitting));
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
