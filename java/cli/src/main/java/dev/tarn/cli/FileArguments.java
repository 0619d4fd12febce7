package dev.tarn.cli;

import dev.tarn.Columns;
import dev.tarn.FileOptions;
import dev.tarn.Input;
import dev.tarn.InvalidInputException;
import dev.tarn.TableOptions;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of every command that reads files. */
final class FileArguments {
  private static final String STDIN = "-";

  @Option(
      names = "--type",
      paramLabel = "COL=TYPE",
      description = "A column's type: " + TypeNames.ALL + ".")
  Map<String, String> types = new LinkedHashMap<>();

  @Option(
      names = "--input-format",
      paramLabel = "FORMAT",
      description = "parquet, arrow, csv or json.")
  FileOptions.@Nullable Format format;

  @Option(names = "--encoding", paramLabel = "NAME", description = "Of text, such as windows-1252.")
  @Nullable String encoding;

  @Option(
      names = "--delimiter",
      paramLabel = "CHAR",
      description = "Between the values of CSV; tab for a tab.")
  @Nullable String delimiter;

  @Option(
      names = "--quoting",
      paramLabel = "STYLE",
      description = "Of quotes in values: doubled, backslash or none.")
  FileOptions.@Nullable Quoting quoting;

  @Option(
      names = "--skip-lines",
      paramLabel = "N",
      description = "How many lines are above the header.")
  @Nullable Long skipLines;

  @Option(
      names = "--names",
      split = ",",
      paramLabel = "COL",
      description = "The columns of CSV that has no header.")
  String[] names = {};

  @Option(
      names = "--null-text",
      paramLabel = "TEXT",
      description = "What stands for null in CSV, even among strings.")
  @Nullable String nullText;

  @Option(names = "--decimal-mark", paramLabel = "MARK", description = "point or comma.")
  FileOptions.@Nullable DecimalMark decimalMark;

  @Option(names = "--date-order", paramLabel = "ORDER", description = "dmy, mdy or ymd.")
  FileOptions.@Nullable DateOrder dateOrder;

  Input input(List<String> files, UriCommand command) {
    FileOptions options = options().storage(TableOptions.of(command.storage));
    if (!files.contains(STDIN)) {
      return Input.files(files, options);
    } else if (files.size() > 1) {
      throw new InvalidInputException("give either files, or - for stdin");
    }
    return Input.stream(command.console().input, options);
  }

  private FileOptions options() {
    Field[] fields =
        types.entrySet().stream()
            .map(type -> Columns.field(type.getKey(), type.getValue()))
            .toArray(Field[]::new);
    FileOptions options =
        fields.length == 0 ? FileOptions.defaults() : FileOptions.defaults().types(fields);
    options = format == null ? options : options.format(format);
    options = encoding == null ? options : options.encoding(encoding);
    options = delimiter == null ? options : options.delimiter(character(delimiter));
    options = quoting == null ? options : options.quoting(quoting);
    options = skipLines == null ? options : options.skipLines(skipLines);
    options = names.length == 0 ? options : options.names(names);
    options = nullText == null ? options : options.nullText(nullText);
    options = decimalMark == null ? options : options.decimalMark(decimalMark);
    return dateOrder == null ? options : options.dateOrder(dateOrder);
  }

  private static char character(String name) {
    if (name.equals("tab") || name.equals("\\t")) {
      return '\t';
    } else if (name.length() != 1) {
      throw new InvalidInputException("a delimiter is one character, or tab");
    }
    return name.charAt(0);
  }
}
