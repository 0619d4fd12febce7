package dev.tarn.cli;

import dev.tarn.Row;
import java.io.IOException;
import java.io.Writer;
import java.time.temporal.Temporal;
import java.util.Collection;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Pattern;

/**
 * CSV with a header. A null is an empty cell, an empty string is quoted, and a nested value is
 * JSON.
 */
final class CsvResults implements Results {
  /**
   * What a spreadsheet would run. It passes over white space in front, and a number is no formula.
   */
  private static final Pattern FORMULA =
      Pattern.compile("[\\t\\r]|\\s*+(?!-\\d++(\\.\\d++)?\\z)[-+=@＝＋－＠]");

  /** Readers differ on the delimiter, so all the usual ones count. */
  private static final String NEED_QUOTES = "\",;\t|\r\n";

  private final Writer output;
  private final char delimiter;
  private final boolean isRaw;
  private List<String> columns;
  private boolean hasHeader;

  /** The columns are for the header of a file that gets no row. */
  CsvResults(Writer output, char delimiter, boolean isRaw, List<String> columns) {
    this.output = output;
    this.delimiter = delimiter;
    this.isRaw = isRaw;
    this.columns = columns;
  }

  @Override
  public void add(Row row) throws IOException {
    columns = row.columns();
    ensureHeader();
    writeLine(row.toMap().values());
  }

  @Override
  public void finish() throws IOException {
    ensureHeader();
    output.flush();
  }

  private void ensureHeader() throws IOException {
    if (!hasHeader && !columns.isEmpty()) {
      writeLine(columns);
      hasHeader = true;
    }
  }

  private void writeLine(Collection<?> values) throws IOException {
    StringJoiner line = new StringJoiner(String.valueOf(delimiter), "", "\n");
    values.forEach(value -> line.add(value == null ? "" : cell(value)));
    output.write(line.toString());
  }

  private String cell(Object value) {
    String text = Json.text(value);
    if (value instanceof Number || value instanceof Boolean || value instanceof Temporal) {
      return text;
    }
    // Base64 can begin with a plus.
    if (!isRaw
        && (value instanceof String || value instanceof byte[])
        && FORMULA.matcher(text).lookingAt()) {
      text = "'" + text;
    }
    boolean needsQuotes = text.isEmpty() || !text.strip().equals(text);
    for (int at = 0; at < NEED_QUOTES.length() && !needsQuotes; at++) {
      needsQuotes = text.indexOf(NEED_QUOTES.charAt(at)) >= 0;
    }
    return needsQuotes ? '"' + text.replace("\"", "\"\"") + '"' : text;
  }
}
