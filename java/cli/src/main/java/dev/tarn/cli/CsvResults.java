package dev.tarn.cli;

import dev.tarn.Row;
import java.io.IOException;
import java.io.Writer;
import java.util.Collection;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.QuoteMode;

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
  private static final String USUAL_DELIMITERS = ",;\t|";

  private final Writer output;
  private final CSVFormat quotedIfNeeded;
  private final CSVFormat alwaysQuoted;
  private final boolean isRaw;
  private List<String> columns;
  private boolean hasHeader;

  /** The columns are for the header of a file that gets no row. */
  CsvResults(Writer output, char delimiter, boolean isRaw, List<String> columns) {
    this.output = output;
    this.quotedIfNeeded = CSVFormat.RFC4180.builder().setDelimiter(delimiter).get();
    this.alwaysQuoted = quotedIfNeeded.builder().setQuoteMode(QuoteMode.ALL).get();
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
    StringBuilder line = new StringBuilder();
    boolean isFirst = true;
    for (Object value : values) {
      String text = value == null ? null : text(value);
      CSVFormat format = text != null && isAmbiguous(text) ? alwaysQuoted : quotedIfNeeded;
      format.print(text, line, isFirst);
      isFirst = false;
    }
    output.append(line).append('\n');
  }

  private String text(Object value) {
    String text = Json.text(value);
    // Base64 can begin with a plus.
    boolean isText = value instanceof String || value instanceof byte[];
    return !isRaw && isText && FORMULA.matcher(text).lookingAt() ? "'" + text : text;
  }

  /**
   * Without quotes it would be valid CSV, and yet some readers would take it for something else.
   */
  private static boolean isAmbiguous(String text) {
    return text.isEmpty()
        || !text.strip().equals(text)
        || text.chars().anyMatch(character -> USUAL_DELIMITERS.indexOf(character) >= 0);
  }
}
