package dev.tarn.cli;

import dev.tarn.Columns;
import dev.tarn.Metric;
import dev.tarn.Table;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "column",
    description = "Add, rename and drop columns, or set a metric, without rewriting rows.",
    subcommands = {
      ColumnCommands.Add.class,
      ColumnCommands.Rename.class,
      ColumnCommands.Drop.class,
      ColumnCommands.SetMetric.class
    })
final class ColumnCommands {

  @Command(
      name = "add",
      description = "Add a column, which is null in all rows.",
      footer = "tarn column add photos taken date")
  static final class Add extends TableCommand {
    @Parameters(index = "1", paramLabel = "NAME")
    String name;

    @Parameters(index = "2", paramLabel = "TYPE", description = TypeNames.ALL)
    String type;

    @Override
    void run(Table table) throws IOException {
      printVersion(table.addColumns(Columns.field(name, type)));
    }
  }

  @Command(
      name = "rename",
      description = "Give a column another name.",
      footer = "tarn column rename photos title caption")
  static final class Rename extends TableCommand {
    @Parameters(index = "1", paramLabel = "COL")
    String column;

    @Parameters(index = "2", paramLabel = "NAME")
    String name;

    @Override
    void run(Table table) throws IOException {
      printVersion(table.renameColumn(column, name));
    }
  }

  @Command(
      name = "drop",
      description = "Drop columns, and their indexes.",
      footer = "tarn column drop photos taken")
  static final class Drop extends TableCommand {
    @Parameters(index = "1..*", arity = "1..*", paramLabel = "COL")
    String[] columns;

    @Override
    void run(Table table) throws IOException {
      printVersion(table.dropColumns(columns));
    }
  }

  @Command(
      name = "metric",
      description = "Set the metric by which a vector column is searched and indexed.",
      footer = "tarn column metric photos vector cosine")
  static final class SetMetric extends TableCommand {
    @Parameters(index = "1", paramLabel = "COL")
    String column;

    @Parameters(index = "2", paramLabel = "METRIC", description = "l2, cosine or dot.")
    Metric metric;

    @Override
    void run(Table table) throws IOException {
      printVersion(table.setMetric(column, metric));
    }
  }
}
