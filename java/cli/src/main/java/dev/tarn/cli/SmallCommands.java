package dev.tarn.cli;

import dev.tarn.DataFile;
import dev.tarn.IndexInfo;
import dev.tarn.Row;
import dev.tarn.Scan;
import dev.tarn.Source;
import dev.tarn.Table;
import dev.tarn.TableInfo;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that are one call. */
final class SmallCommands {
  private SmallCommands() {}

  @Command(name = "count", description = "Print the number of rows.")
  static final class Count extends TableCommand {
    @Option(names = "--source", description = "all (the default), base or wal.")
    Source source = Source.ALL;

    @Option(
        names = "--where",
        paramLabel = "SQL",
        description = "Only rows for which this is true.")
    @Nullable String filter;

    Count(Console console) {
      super(console);
    }

    @Override
    void run(Table table) {
      Scan scan = table.scan().source(source);
      console.output().print((filter == null ? scan : scan.where(filter)).count());
    }
  }

  @Command(name = "info", description = "Describe a table.")
  static final class Info extends TableCommand {
    Info(Console console) {
      super(console);
    }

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
      console.output().print(description);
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
      description = "List the Parquet files of the base. Pending rows are in none.")
  static final class Files extends TableCommand {
    Files(Console console) {
      super(console);
    }

    @Override
    void run(Table table) {
      for (DataFile file : table.files()) {
        console
            .output()
            .print(
                Row.builder()
                    .set("path", file.uri())
                    .set("rows", file.rows())
                    .set("bytes", file.sizeBytes())
                    .build());
      }
    }
  }

  @Command(name = "merge-wal", description = "Move all pending rows into the base.")
  static final class MergeWal extends TableCommand {
    MergeWal(Console console) {
      super(console);
    }

    @Override
    void run(Table table) {
      printVersion(table.mergeWal());
    }
  }

  @Command(
      name = "optimize",
      description = "Add new rows to a column's index, and even out its partitions.")
  static final class OptimizeIndex extends TableCommand {
    @Parameters(index = "1", paramLabel = "COL")
    String column;

    OptimizeIndex(Console console) {
      super(console);
    }

    @Override
    void run(Table table) {
      printVersion(table.optimizeIndex(column));
    }
  }

  @Command(name = "create", description = "Name the table as it is now.")
  static final class CreateTag extends TableCommand {
    @Parameters(index = "1", paramLabel = "NAME")
    String name;

    CreateTag(Console console) {
      super(console);
    }

    @Override
    void run(Table table) {
      printVersion(table.createTag(name));
    }
  }

  @Command(name = "restore", description = "Make a new version with what a tag keeps.")
  static final class Restore extends TableCommand {
    @Option(names = "--tag", required = true, paramLabel = "T")
    String tag;

    Restore(Console console) {
      super(console);
    }

    @Override
    void run(Table table) {
      printVersion(table.restoreTag(tag));
    }
  }

  @Command(name = "copy", description = "Make a new table with this one's rows, indexes and tags.")
  static final class Copy extends TableCommand {
    @Parameters(index = "1", paramLabel = "TARGET")
    String target;

    Copy(Console console) {
      super(console);
    }

    @Override
    void run(Table table) {
      table.copyTo(target);
    }
  }
}
