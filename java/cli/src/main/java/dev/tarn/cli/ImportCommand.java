package dev.tarn.cli;

import dev.tarn.Input;
import dev.tarn.InvalidInputException;
import dev.tarn.Row;
import dev.tarn.Source;
import dev.tarn.Table;
import dev.tarn.TableExistsException;
import dev.tarn.TableNotFoundException;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "import",
    description = {
      "Write files to a table, all or nothing.",
      "It reads Parquet, Arrow IPC, CSV, TSV and JSON Lines, and learns from each file what the options don't say."
    },
    footer = {
      "tarn import photos photos.csv --key id",
      "tarn import photos more/ --mode append",
      "tarn import people people.csv --type zip=string --date-order dmy",
      "tarn import s3://lake/photos s3://drop/photos.parquet --mode upsert"
    })
final class ImportCommand extends UriCommand {
  enum Mode {
    CREATE,
    APPEND,
    UPSERT,
    OVERWRITE
  }

  @Parameters(
      index = "1..*",
      arity = "1..*",
      paramLabel = "FILE",
      description = "A file, a folder or the URI of either; - for stdin.")
  List<String> files;

  @Option(names = "--key", paramLabel = "COL", description = "The key column of a new table.")
  @Nullable String key;

  @Option(
      names = "--mode",
      paramLabel = "MODE",
      description =
          "create (the default), append, upsert or overwrite. Each makes a table that is missing.")
  Mode mode = Mode.CREATE;

  @Option(
      names = "--property",
      paramLabel = "NAME=VALUE",
      description = "Of a new table: " + PropertiesCommand.ALL)
  Map<String, String> properties = new LinkedHashMap<>();

  @Mixin FileArguments reading;

  @Override
  void run() throws IOException {
    Input rows = reading.input(files, this);
    try (Table table = progress().during("Importing", () -> write(rows))) {
      print(Row.builder().set("version", table.version()).set("rows", table.count(Source.BASE)));
    }
  }

  private Table write(Input rows) {
    Table table;
    try {
      table = mode == Mode.CREATE ? null : session.open(uri, options());
    } catch (TableNotFoundException missing) {
      table = null;
    }
    if (table == null) {
      return create(rows);
    }
    if (key != null && !key.equals(table.keyColumn().orElse(null))) {
      String actual = table.keyColumn().map(name -> "the key \"" + name + "\"").orElse("no key");
      throw new InvalidInputException(
          uri + ": the table has " + actual + ", and --key can't change that");
    }
    switch (mode) {
      case UPSERT -> table.upsert(rows);
      case OVERWRITE -> table.overwrite(rows);
      default -> table.append(rows);
    }
    return table;
  }

  private Table create(Input rows) {
    try {
      return session.create(uri, rows, key, options().properties(properties));
    } catch (TableExistsException exists) {
      throw new TableExistsException(
          exists.getMessage()
              + (mode == Mode.CREATE ? "; give --mode append, upsert or overwrite" : ""));
    }
  }
}
