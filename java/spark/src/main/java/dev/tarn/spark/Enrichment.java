package dev.tarn.spark;

import dev.tarn.InvalidInputException;
import dev.tarn.Table;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.stream.Stream;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.encoders.ExpressionEncoder;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Adds columns of a table to a DataFrame's rows, a batch at a time, within each partition. */
abstract class Enrichment implements MapPartitionsFunction<Row, Row> {
  private static final long serialVersionUID = 1L;

  private final Pinned view;
  private final StructType added;
  private final int batchRows;

  Enrichment(Pinned view, StructType added, int batchRows) {
    this.view = view;
    this.added = added;
    this.batchRows = batchRows;
  }

  /** Gives the results of a batch, each made by {@link #joined}. */
  abstract Stream<Row> enrich(Table table, List<Row> batch);

  /** The named columns, or else all but one. */
  static StructType select(Pinned view, List<String> names, String leftOut) {
    StructType all = view.schema().asNullable();
    var columns =
        names.isEmpty()
            ? Stream.of(all.fields()).filter(column -> !column.name().equals(leftOut))
            : names.stream().map(name -> Types.find(all, name));
    return DataTypes.createStructType(columns.toList());
  }

  String[] addedColumns() {
    return added.fieldNames();
  }

  Dataset<Row> applyTo(Dataset<Row> rows) {
    StructType columns = rows.schema();
    for (StructField column : added.fields()) {
      if (Stream.of(columns.fieldNames()).anyMatch(column.name()::equalsIgnoreCase)) {
        throw new InvalidInputException(
            "both sides have a column \""
                + column.name()
                + "\"; rename the DataFrame's, or select others");
      }
      columns = columns.add(column);
    }
    // A lenient encoder takes java.time's classes whatever the session's setting.
    return rows.mapPartitions(this, ExpressionEncoder.apply(columns, true));
  }

  @Override
  public Iterator<Row> call(Iterator<Row> rows) {
    return new Iterator<>() {
      private Iterator<Row> results = Collections.emptyIterator();

      @Override
      public boolean hasNext() {
        while (!results.hasNext() && rows.hasNext()) {
          List<Row> batch = new ArrayList<>();
          while (batch.size() < batchRows && rows.hasNext()) {
            batch.add(rows.next());
          }
          results = view.read(table -> enrich(table, batch).toList()).iterator();
        }
        return results.hasNext();
      }

      @Override
      public Row next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        return results.next();
      }
    };
  }

  Row joined(Row row, dev.tarn.@Nullable Row found) {
    @Nullable Object[] values = new Object[row.size() + added.size()];
    for (int at = 0; at < row.size(); at++) {
      values[at] = row.get(at);
    }
    for (int at = 0; found != null && at < added.size(); at++) {
      values[row.size() + at] = value(found, added.fields()[at]);
    }
    return RowFactory.create(values);
  }

  private static @Nullable Object value(dev.tarn.Row row, StructField column) {
    return toSpark(row.get(column.name()), column.dataType());
  }

  private static @Nullable Object toSpark(@Nullable Object value, DataType type) {
    if (value instanceof Integer number && type.equals(DataTypes.ByteType)) {
      return number.byteValue();
    } else if (value instanceof Integer number && type.equals(DataTypes.ShortType)) {
      return number.shortValue();
    } else if (value instanceof LocalTime time) {
      return time.toNanoOfDay();
    } else if (value instanceof List<?> items && type instanceof ArrayType array) {
      return items.stream().map(item -> toSpark(item, array.elementType())).toArray();
    } else if (value instanceof dev.tarn.Row row && type instanceof StructType struct) {
      return RowFactory.create(Stream.of(struct.fields()).map(part -> value(row, part)).toArray());
    } else if (value instanceof Map<?, ?> entries && type instanceof MapType map) {
      var converted =
          new scala.collection.mutable.LinkedHashMap<@Nullable Object, @Nullable Object>();
      entries.forEach(
          (key, item) ->
              converted.put(toSpark(key, map.keyType()), toSpark(item, map.valueType())));
      return converted;
    }
    return value;
  }
}
