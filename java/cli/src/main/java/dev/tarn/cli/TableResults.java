package dev.tarn.cli;

import dev.tarn.Row;
import java.io.IOException;
import java.io.Writer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Aligned columns that fit a terminal. The first rows decide their widths, so that any number can
 * follow.
 */
final class TableResults implements Results {
  private static final int MEASURED_ROWS = 200;
  private static final int MIN_COLUMNS = 12;
  private static final String GAP = "  ";

  private final Writer output;
  private final int terminalColumns;
  private final List<Row> held = new ArrayList<>();
  private int @Nullable [] widths;

  TableResults(Writer output, int terminalColumns) {
    this.output = output;
    this.terminalColumns = terminalColumns;
  }

  /** Writes a row whole, with a line for each value, or for each of a list of texts. */
  static void writeRecord(Writer output, Row row) throws IOException {
    int width = row.columns().stream().map(Cells::of).mapToInt(Visible::width).max().orElse(0);
    for (Map.Entry<String, @Nullable Object> entry : row.toMap().entrySet()) {
      String name = Cells.of(entry.getKey());
      for (Object value : lines(entry.getValue())) {
        output.write(
            (name + " ".repeat(width - Visible.width(name)) + GAP + Cells.of(value)).stripTrailing()
                + "\n");
        name = "";
      }
    }
    output.flush();
  }

  private static List<?> lines(@Nullable Object value) {
    return value instanceof List<?> list
            && !list.isEmpty()
            && list.stream().allMatch(String.class::isInstance)
        ? list
        : Collections.singletonList(value);
  }

  @Override
  public void add(Row row) throws IOException {
    held.add(row);
    if (widths != null || held.size() == MEASURED_ROWS) {
      writeHeld();
    }
  }

  @Override
  public void finish() throws IOException {
    if (widths == null && held.size() == 1 && !fits(measure())) {
      writeRecord(output, held.get(0));
    } else if (!held.isEmpty()) {
      writeHeld();
    } else if (widths == null) {
      output.write("no rows\n");
    }
    output.flush();
  }

  private void writeHeld() throws IOException {
    if (widths == null) {
      widths = narrowed(measure());
      writeLine(widths, held.get(0).columns());
      writeLine(widths, Arrays.stream(widths).mapToObj("─"::repeat).toList());
    }
    for (Row row : held) {
      writeLine(widths, new ArrayList<>(row.toMap().values()));
    }
    held.clear();
  }

  private int[] measure() {
    return held.get(0).columns().stream()
        .mapToInt(
            column ->
                Stream.concat(Stream.of(column), held.stream().map(row -> row.get(column)))
                    .map(Cells::of)
                    .mapToInt(Visible::width)
                    .max()
                    .orElse(0))
        .toArray();
  }

  /** Numbers are never cut, since part of one would look like another. */
  private int[] narrowed(int[] natural) {
    int[] narrowed = natural;
    List<String> columns = held.get(0).columns();
    for (int most = terminalColumns; most >= MIN_COLUMNS && !fits(narrowed); most--) {
      int limit = most;
      narrowed =
          IntStream.range(0, natural.length)
              .map(
                  at ->
                      held.get(0).get(columns.get(at)) instanceof Number
                          ? natural[at]
                          : Math.min(natural[at], limit))
              .toArray();
    }
    return narrowed;
  }

  private boolean fits(int[] columns) {
    return Arrays.stream(columns).asLongStream().sum() + GAP.length() * (columns.length - 1L)
        <= terminalColumns;
  }

  private void writeLine(int[] columns, List<?> values) throws IOException {
    StringJoiner line = new StringJoiner(GAP);
    for (int at = 0; at < columns.length; at++) {
      boolean isNumber = values.get(at) instanceof Number;
      String cell = Cells.of(values.get(at));
      cell = isNumber ? cell : Visible.cut(cell, Math.max(columns[at], MIN_COLUMNS));
      String padding = " ".repeat(Math.max(0, columns[at] - Visible.width(cell)));
      line.add(isNumber ? padding + cell : cell + padding);
    }
    output.write(line.toString().stripTrailing() + "\n");
  }
}
