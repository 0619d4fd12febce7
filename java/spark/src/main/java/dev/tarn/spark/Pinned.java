package dev.tarn.spark;

import dev.tarn.SnapshotRef;
import dev.tarn.Table;
import java.io.Serializable;
import java.util.function.Function;
import org.apache.spark.sql.types.StructType;

/** One view of a table, which every task of a job reads. */
record Pinned(Place place, SnapshotRef snapshot) implements Serializable {
  /** After an executor's first time, it takes no request. */
  Table open() {
    return GlobalSession.get().open(snapshot, place.options());
  }

  <T> T read(Function<Table, T> read) {
    try (Table table = open()) {
      return read.apply(table);
    }
  }

  StructType schema() {
    return Types.toSpark(read(Table::schema));
  }
}
