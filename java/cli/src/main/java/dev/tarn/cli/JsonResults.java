package dev.tarn.cli;

import dev.tarn.Row;
import java.io.IOException;
import java.io.Writer;
import java.util.List;

/** A JSON object on each line. */
final class JsonResults implements Results {
  private final Json json;

  JsonResults(Writer output) throws IOException {
    json = new Json(output);
  }

  @Override
  public void add(Row row) throws IOException {
    json.line(row);
  }

  /** Writes some rows on one line, as an array. */
  void addGroup(List<Row> rows) throws IOException {
    json.line(rows);
  }

  @Override
  public void finish() throws IOException {
    json.flush();
  }
}
