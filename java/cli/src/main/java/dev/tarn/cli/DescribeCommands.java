package dev.tarn.cli;

import dev.tarn.DataFile;
import dev.tarn.IndexInfo;
import dev.tarn.Row;
import dev.tarn.Scan;
import dev.tarn.Source;
import dev.tarn.Table;
import dev.tarn.TableInfo;
import dev.tarn.TableOptions;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The commands that say what a table holds. */
final class DescribeCommands {
  private DescribeCommands() {}

  @Command(name = "count", description = "Print the number of rows.")
  static final class Count extends TableCommand {
    @Mixin PastOptions past;

    @Option(names = "--source", description = "all (the default), base or wal.")
    Source source = Source.ALL;

    @Option(
        names = "--where",
        paramLabel = "SQL",
        description = "Only rows for which this is true.")
    @Nullable String filter;

    @Override
    TableOptions options() {
      return past.apply(super.options());
    }

    @Override
    void run(Table table) {
      Scan scan = table.scan().source(source);
      console().output().print((filter == null ? scan : scan.where(filter)).count());
    }
  }

  @Command(name = "info", description = "Describe a table.")
  static final class Info extends TableCommand {
    @Override
    void run(Table table) {
      TableInfo info = table.info();
      Row description =
          Row.builder()
              .set("uri", uri)
              .set("version", info.version())
              .set("format_version", info.formatVersion())
              .set("key", table.keyColumn().orElse(null))
              .set("columns", table.schema().getFields().stream().map(Object::toString).toList())
              .set("base_rows", info.baseRows())
              .set("fragments", info.fragments())
              .set("pending_generations", info.pendingGenerations())
              .set("indexes", info.indexes().stream().map(Info::describe).toList())
              .set("tags", table.tags())
              .build();
      console().output().print(description);
    }

    private static Row describe(IndexInfo index) {
      return Row.builder()
          .set("column", index.column())
          .set("type", index.type())
          .set("metric", index.metric())
          .set("partitions", index.partitions())
          .set("bits", index.bits())
          .set("rows", index.rows())
          .set("bytes", index.sizeBytes())
          .build();
    }
  }

  @Command(
      name = "files",
      description =
          "List the Parquet files of the base. They lack pending rows, and hold deleted ones until a compaction.")
  static final class Files extends TableCommand {
    @Override
    void run(Table table) {
      for (DataFile file : table.files()) {
        console()
            .output()
            .print(
                Row.builder()
                    .set("path", file.uri())
                    .set("rows", file.rows())
                    .set("deleted_rows", file.deletedRows())
                    .set("bytes", file.sizeBytes())
                    .build());
      }
    }
  }
}
