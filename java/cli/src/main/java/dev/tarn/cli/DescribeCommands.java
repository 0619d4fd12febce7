package dev.tarn.cli;

import dev.tarn.Row;
import dev.tarn.Scan;
import dev.tarn.Source;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The commands that say how much a table holds, and where. */
final class DescribeCommands {
  private DescribeCommands() {}

  @Command(
      name = "count",
      description = "Print the number of rows.",
      footer = "tarn count photos --where \"title IS NULL\"")
  static final class Count extends TableCommand {
    @Option(
        names = "--where",
        paramLabel = "SQL",
        description = "Only rows for which this is true.")
    @Nullable String filter;

    @Option(
        names = "--source",
        paramLabel = "SOURCE",
        description = "all (the default), base or wal.")
    Source source = Source.ALL;

    @Mixin PastOptions past;

    @Override
    TableOptions options() {
      return past.apply(super.options());
    }

    @Override
    void run(Table table) throws IOException {
      Scan scan = table.scan().source(source);
      long rows =
          progress().during("Counting", (filter == null ? scan : scan.where(filter))::count);
      console().text().append(rows + "\n").flush();
    }
  }

  @Command(
      name = "files",
      description = {
        "List the Parquet files of the base.",
        "They lack pending rows, and hold deleted ones until a compaction."
      },
      footer = "tarn files photos")
  static final class Files extends TableCommand {
    @Override
    void run(Table table) throws IOException {
      printAll(
          table.files().stream()
              .map(
                  file ->
                      Row.builder()
                          .set("path", file.uri())
                          .set("rows", file.rows())
                          .set("deleted_rows", file.deletedRows())
                          .set("bytes", file.sizeBytes())));
    }
  }
}
