package dev.tarn.cli;

import dev.tarn.Input;
import dev.tarn.Row;
import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import dev.tarn.TableWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Parquet or Arrow, of rows that no scan gives. They go through a table in memory. */
final class BinaryResults implements Results {
  private static final int ROWS_AT_ONCE = 64;

  private final Format format;
  private final OutputStream output;
  private final Table table;
  private final TableWriter writer;
  private final List<Row> held = new ArrayList<>();

  BinaryResults(Format format, OutputStream output, Session session, List<Field> columns) {
    this.format = format;
    this.output = output;
    table =
        session.create(
            "memory://results", Input.empty(new Schema(columns)), null, TableOptions.defaults());
    writer = table.writer();
  }

  @Override
  public void add(Row row) {
    held.add(row);
    if (held.size() == ROWS_AT_ONCE) {
      writer.write(held);
      held.clear();
    }
  }

  @Override
  public void finish() throws IOException {
    try (table;
        writer) {
      writer.write(held);
      table.commit(List.of(writer.finish())).append();
      format.write(table.scan(), output);
    }
  }
}
