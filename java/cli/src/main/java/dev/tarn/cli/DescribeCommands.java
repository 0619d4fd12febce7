package dev.tarn.cli;

import dev.tarn.DataFile;
import dev.tarn.Row;
import dev.tarn.Scan;
import dev.tarn.Source;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The commands that say how much a table holds, and where. */
final class DescribeCommands {
  private static final String MISLEADING =
      "warning: %s of %s files would give another program deleted rows or wrong columns;"
          + " \"tarn compact\" writes the newest version's files again";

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
        "They lack pending rows. One that is not readable_as_is holds deleted rows or old columns."
      },
      footer = "tarn files photos --tag before-cleanup")
  static final class Files extends TableCommand {
    @Mixin PastOptions past;

    @Override
    TableOptions options() {
      return past.apply(super.options());
    }

    @Override
    void run(Table table) throws IOException {
      List<DataFile> files = table.files();
      printAll(
          files.stream()
              .map(
                  file ->
                      Row.builder()
                          .set("path", file.uri())
                          .set("rows", file.rows())
                          .set("deleted_rows", file.deletedRows())
                          .set("bytes", file.sizeBytes())
                          .set("readable_as_is", file.isReadableAsIs())));
      long misleading = files.stream().filter(file -> !file.isReadableAsIs()).count();
      if (misleading > 0) {
        console().tell(MISLEADING.formatted(misleading, files.size()));
      }
    }
  }
}
