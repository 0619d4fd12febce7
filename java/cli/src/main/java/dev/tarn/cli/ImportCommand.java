package dev.tarn.cli;

import dev.tarn.Input;
import dev.tarn.InvalidInputException;
import dev.tarn.Row;
import dev.tarn.Source;
import dev.tarn.Table;
import dev.tarn.TableNotFoundException;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "import", description = "Write Parquet files to a table, all or nothing.")
final class ImportCommand extends TableCommand {
  enum Mode {
    CREATE,
    APPEND,
    UPSERT,
    OVERWRITE
  }

  @Parameters(index = "1..*", arity = "1..*", paramLabel = "FILE")
  List<Path> files;

  @Option(names = "--key", paramLabel = "COL", description = "The key column of a new table.")
  @Nullable String key;

  @Option(
      names = "--mode",
      description =
          "create (the default), append, upsert or overwrite. Each makes a table that is missing.")
  Mode mode = Mode.CREATE;

  private boolean isNew;

  @Override
  Table open() {
    try {
      return mode == Mode.CREATE ? create() : super.open();
    } catch (TableNotFoundException missing) {
      return create();
    }
  }

  @Override
  void run(Table table) {
    if (key != null && !key.equals(table.keyColumn().orElse(null))) {
      String actual = table.keyColumn().map(name -> "the key \"" + name + "\"").orElse("no key");
      throw new InvalidInputException(
          uri + ": the table has " + actual + ", and --key can't change that");
    }
    Input rows = Input.parquet(files);
    long version =
        switch (isNew ? Mode.CREATE : mode) {
          case CREATE -> table.version();
          case APPEND -> table.append(rows);
          case UPSERT -> table.upsert(rows).version();
          case OVERWRITE -> table.overwrite(rows);
        };
    console()
        .output()
        .print(Row.builder().set("version", version).set("rows", table.count(Source.BASE)).build());
  }

  private Table create() {
    isNew = true;
    return session.create(uri, Input.parquet(files), key, options());
  }
}
