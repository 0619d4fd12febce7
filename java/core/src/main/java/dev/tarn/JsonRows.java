package dev.tarn;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Reads JSON objects as rows for a table, each as soon as it has arrived. Values are read as {@link
 * Input#files} reads them for that table. For one thread at a time.
 */
public final class JsonRows implements AutoCloseable {
  private record Parsed(Row row, long line, List<String> nullNames) {}

  private final Handle table;
  private final Handle parser;
  private final InputStream input;
  private final byte[] buffer = new byte[256 << 10];
  private final Queue<Parsed> parsed = new ArrayDeque<>();
  private boolean hasEnded;
  private long line;

  JsonRows(Handle table, InputStream json) {
    this.table = table;
    this.parser = table.adopt(table.call(Bridge.newJsonReader()));
    this.input = json;
  }

  /**
   * Waits for the next row, and returns it without the columns that are null. Returns null at the
   * end.
   *
   * @throws InvalidInputException at a row that is not JSON or doesn't fit the table, once all rows
   *     before it have been returned
   */
  public @Nullable Row next() throws IOException {
    Parsed next = nextParsed();
    return next == null ? null : withoutNulls(next.row(), List.of());
  }

  /**
   * Like {@link #next}, with the nulls that the JSON spells out, which clear a column in a {@link
   * Table#put}.
   */
  public @Nullable Row nextAsGiven() throws IOException {
    Parsed next = nextParsed();
    return next == null ? null : withoutNulls(next.row(), next.nullNames());
  }

  private @Nullable Parsed nextParsed() throws IOException {
    while (parsed.isEmpty()) {
      Bridge.JsonBatch batch = parser.call(Bridge.nextJsonRows(table)).orElse(null);
      if (batch != null) {
        for (int row = 0; row < batch.rows().size(); row++) {
          parsed.add(
              new Parsed(batch.rows().get(row), batch.lines()[row], batch.nullNames().get(row)));
        }
      } else if (hasEnded) {
        return null;
      } else {
        int length = input.read(buffer);
        byte[] piece = length < 0 ? null : Arrays.copyOf(buffer, length);
        parser.call(Bridge.pushJson(piece));
        hasEnded = piece == null;
      }
    }
    Parsed next = parsed.remove();
    line = next.line();
    return next;
  }

  /** Returns the line on which the last row began, counted from 1. */
  public long line() {
    return line;
  }

  /** Leaves the stream open. */
  @Override
  public void close() {
    parser.close();
  }

  /** Such a row can still be written after a column that it has no value for was dropped. */
  private static Row withoutNulls(Row row, List<String> kept) {
    Row.Builder values = Row.builder();
    row.toMap()
        .forEach(
            (column, value) -> {
              if (value != null || kept.contains(column)) {
                values.set(column, value);
              }
            });
    return values.build();
  }
}
