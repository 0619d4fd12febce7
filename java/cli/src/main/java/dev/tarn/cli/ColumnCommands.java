package dev.tarn.cli;

import dev.tarn.Table;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "column",
    description = "Add, rename and drop columns, without rewriting rows.",
    subcommands = {
      ColumnCommands.Add.class,
      ColumnCommands.Rename.class,
      ColumnCommands.Drop.class
    })
final class ColumnCommands {
  @Mixin Main.Help help;

  @Command(name = "add", description = "Add a column, which is null in all rows.")
  static final class Add extends TableCommand {
    @Parameters(index = "1", paramLabel = "NAME")
    String name;

    @Parameters(index = "2", paramLabel = "TYPE", description = TypeNames.ALL)
    String type;

    @Override
    void run(Table table) {
      printVersion(table.addColumns(TypeNames.field(name, type)));
    }
  }

  @Command(name = "rename", description = "Give a column another name.")
  static final class Rename extends TableCommand {
    @Parameters(index = "1", paramLabel = "COL")
    String column;

    @Parameters(index = "2", paramLabel = "NAME")
    String name;

    @Override
    void run(Table table) {
      printVersion(table.renameColumn(column, name));
    }
  }

  @Command(name = "drop", description = "Drop columns, and their indexes.")
  static final class Drop extends TableCommand {
    @Parameters(index = "1..*", arity = "1..*", paramLabel = "COL")
    String[] columns;

    @Override
    void run(Table table) {
      printVersion(table.dropColumns(columns));
    }
  }
}
