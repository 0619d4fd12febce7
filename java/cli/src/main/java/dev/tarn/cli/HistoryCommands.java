package dev.tarn.cli;

import dev.tarn.InvalidInputException;
import dev.tarn.Row;
import dev.tarn.Table;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands on a table's life as a whole. */
final class HistoryCommands {
  private HistoryCommands() {}

  @Command(
      name = "versions",
      description = "List the versions that cleanup has left, newest first.",
      footer = "tarn versions photos --limit 5")
  static final class Versions extends TableCommand {
    @Option(names = "--limit", paramLabel = "N", description = "Only this many.")
    int limit = Integer.MAX_VALUE;

    @Override
    void run(Table table) throws IOException {
      printAll(
          table.versions(limit).stream()
              .map(
                  version ->
                      Row.builder()
                          .set("version", version.version())
                          .set("time", version.committedAt())
                          .set("operation", version.operation())
                          .set("base_rows", version.baseRows())));
    }
  }

  @Command(
      name = "restore",
      description = "Make a new version with what an earlier one had.",
      footer = "tarn restore photos --tag before")
  static final class Restore extends TableCommand {
    @Option(names = "--tag", paramLabel = "T", description = "What this tag keeps.")
    @Nullable String tag;

    @Option(names = "--version", paramLabel = "N", description = "What this version had.")
    @Nullable Long version;

    @Override
    void run(Table table) throws IOException {
      if (tag != null && version == null) {
        printVersion(table.restoreTag(tag));
      } else if (tag == null && version != null) {
        printVersion(table.restoreVersion(version));
      } else {
        throw new InvalidInputException("give either --tag or --version");
      }
    }
  }

  @Command(
      name = "copy",
      description = "Make a new table with this one's rows, indexes and tags.",
      footer = "tarn copy photos s3://lake/photos")
  static final class Copy extends TableCommand {
    @Parameters(index = "1", paramLabel = "TARGET")
    String target;

    @Override
    void run(Table table) {
      progress().run("Copying", () -> table.copyTo(target));
    }
  }

  @Command(
      name = "drop",
      description = "Delete a table, with all of its versions and tags.",
      footer = "tarn drop photos")
  static final class Drop extends UriCommand {
    @Override
    void run() {
      progress().run("Dropping", () -> session.drop(uri, options()));
    }
  }
}
