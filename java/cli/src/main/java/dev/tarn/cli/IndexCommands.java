package dev.tarn.cli;

import dev.tarn.Table;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "index",
    description = "Work with vector indexes.",
    subcommands = {CreateIndexCommand.class, IndexCommands.Optimize.class})
final class IndexCommands {

  @Command(
      name = "optimize",
      description = "Bring a column's index up to date, or build it again after an overwrite.",
      footer = "tarn index optimize photos vector")
  static final class Optimize extends TableCommand {
    @Parameters(index = "1", paramLabel = "COL")
    String column;

    @Override
    void run(Table table) throws IOException {
      printVersion(progress().during("Optimizing", () -> table.optimizeIndex(column)));
    }
  }
}
