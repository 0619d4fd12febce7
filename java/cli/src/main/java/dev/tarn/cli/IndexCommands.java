package dev.tarn.cli;

import dev.tarn.Table;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "index",
    description = "Work with vector indexes.",
    subcommands = {CreateIndexCommand.class, IndexCommands.Optimize.class})
final class IndexCommands {
  @Mixin Main.Help help;

  @Command(
      name = "optimize",
      description = "Bring a column's index up to date, and even out its partitions.")
  static final class Optimize extends TableCommand {
    @Parameters(index = "1", paramLabel = "COL")
    String column;

    @Override
    void run(Table table) {
      printVersion(table.optimizeIndex(column));
    }
  }
}
