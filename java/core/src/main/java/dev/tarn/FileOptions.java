package dev.tarn;

import dev.tarn.internal.Schemas;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * How {@link Input#files} and {@link Input#stream} read. What is not set is learnt from each file,
 * and what a file leaves in doubt is an error that names the option to set. Each method returns a
 * changed copy.
 */
public final class FileOptions {
  /** What a file holds. */
  public enum Format {
    PARQUET,
    /** Arrow IPC, as a file or a stream. */
    ARROW,
    /** With any delimiter, so TSV too. */
    CSV,
    /** Objects, one after another as in JSON Lines, or in one array. */
    JSON
  }

  /** How CSV writes a quote inside a quoted value. */
  public enum Quoting {
    /** The default. */
    DOUBLED,
    /** As Spark writes it. */
    BACKSLASH,
    /** Nothing is quoted, and a quote is text like any other. */
    NONE
  }

  /** What comes before a number's decimals. The other mark may part its thousands. */
  public enum DecimalMark {
    POINT,
    COMMA
  }

  /** The order of day, month and year, in dates that don't show it. */
  public enum DateOrder {
    DMY,
    MDY,
    YMD
  }

  private @Nullable TableOptions storage;
  private @Nullable Format format;
  private @Nullable String encoding;
  private @Nullable Integer delimiter;
  private @Nullable Quoting quoting;
  private @Nullable Long skipLines;
  private @Nullable List<String> names;
  private @Nullable String nullText;
  private @Nullable DecimalMark decimalMark;
  private @Nullable DateOrder dateOrder;
  private byte[] types = {};

  private FileOptions() {}

  public static FileOptions defaults() {
    return new FileOptions();
  }

  /**
   * Reaches files with the storage options and credentials of {@code options}, and not with the
   * table's.
   */
  public FileOptions storage(TableOptions options) {
    return with(copy -> copy.storage = Objects.requireNonNull(options, "options"));
  }

  public FileOptions format(Format format) {
    return with(copy -> copy.format = Objects.requireNonNull(format, "format"));
  }

  /**
   * Names the encoding of text that has no byte order mark, such as {@code windows-1252}. UTF-8 by
   * default.
   */
  public FileOptions encoding(String name) {
    return with(copy -> copy.encoding = Objects.requireNonNull(name, "name"));
  }

  public FileOptions delimiter(char delimiter) {
    if (delimiter > '~' || "\"\r\n".indexOf(delimiter) >= 0) {
      throw new InvalidInputException(
          "a delimiter is an ASCII character, but no quote or line end");
    }
    return with(copy -> copy.delimiter = (int) delimiter);
  }

  public FileOptions quoting(Quoting quoting) {
    return with(copy -> copy.quoting = Objects.requireNonNull(quoting, "quoting"));
  }

  /** Sets how many lines of CSV come before the header, or before the rows if it has none. */
  public FileOptions skipLines(long lines) {
    return with(copy -> copy.skipLines = Arguments.atLeast(0, lines, "the lines to skip"));
  }

  /** Names the columns of CSV that has no header. */
  public FileOptions names(String... columns) {
    return with(copy -> copy.names = List.of(columns));
  }

  /** Takes this text, without quotes, for null, even in a column of strings. */
  public FileOptions nullText(String text) {
    return with(copy -> copy.nullText = Objects.requireNonNull(text, "text"));
  }

  public FileOptions decimalMark(DecimalMark mark) {
    return with(copy -> copy.decimalMark = Objects.requireNonNull(mark, "mark"));
  }

  /** It also admits years of two digits, as 1969 to 2068. */
  public FileOptions dateOrder(DateOrder order) {
    return with(copy -> copy.dateOrder = Objects.requireNonNull(order, "order"));
  }

  /**
   * Gives columns these types. Floats are rounded, and any other value that doesn't fit is an
   * error.
   */
  public FileOptions types(Field... columns) {
    return with(copy -> copy.types = Schemas.write(new Schema(List.of(columns))));
  }

  Bridge.GivenRows toBridge(List<String> uris, @Nullable Handle spool) {
    var options =
        new Bridge.FileOptions(
            format,
            encoding,
            delimiter,
            quoting,
            skipLines,
            names,
            nullText,
            decimalMark,
            dateOrder,
            types);
    return new Bridge.GivenRows.Files(
        uris, spool, storage == null ? null : storage.storage(), options);
  }

  private FileOptions with(Consumer<FileOptions> change) {
    FileOptions copy = new FileOptions();
    copy.storage = storage;
    copy.format = format;
    copy.encoding = encoding;
    copy.delimiter = delimiter;
    copy.quoting = quoting;
    copy.skipLines = skipLines;
    copy.names = names;
    copy.nullText = nullText;
    copy.decimalMark = decimalMark;
    copy.dateOrder = dateOrder;
    copy.types = types;
    change.accept(copy);
    return copy;
  }
}
