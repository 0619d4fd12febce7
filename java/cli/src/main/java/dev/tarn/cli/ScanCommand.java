package dev.tarn.cli;

import dev.tarn.Scan;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "scan", description = "Print a table's rows as JSON lines.")
final class ScanCommand extends TableCommand {
  @Mixin ReadOptions read;

  @Option(names = "--where", paramLabel = "SQL", description = "Only rows for which this is true.")
  @Nullable String filter;

  @Option(names = "--limit", paramLabel = "N", description = "Stop after this many rows.")
  long limit = Long.MAX_VALUE;

  @Mixin PastOptions past;

  @Override
  TableOptions options() {
    return past.apply(super.options());
  }

  @Override
  void run(Table table) {
    Scan scan = read.select(table.scan().source(read.source).limit(limit), Scan::select);
    try (var rows = (filter == null ? scan : scan.where(filter)).rows()) {
      rows.forEach(console().output()::print);
    }
  }
}
