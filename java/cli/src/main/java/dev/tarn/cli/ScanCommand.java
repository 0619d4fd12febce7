package dev.tarn.cli;

import dev.tarn.Row;
import dev.tarn.Scan;
import dev.tarn.Table;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Iterator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "scan",
    description = "Print a table's rows, or write them to a file.",
    footer = {
      "tarn scan photos --where \"views > 10\" --columns id,title",
      "tarn scan photos --output photos.parquet"
    })
final class ScanCommand extends RowsCommand {
  @Option(names = "--where", paramLabel = "SQL", description = "Only rows for which this is true.")
  @Nullable String filter;

  @Option(names = "--limit", paramLabel = "N", description = "Stop after this many rows.")
  long limit = Long.MAX_VALUE;

  @Override
  boolean readsEverything() {
    return columns.length == 0 && filter == null && limit == Long.MAX_VALUE;
  }

  @Override
  void write(Table table, Format chosen, OutputStream output) throws IOException {
    Scan scan = select(table.scan().source(source).limit(limit), Scan::select);
    scan = filter == null ? scan : scan.where(filter);
    if (chosen.isBinary()) {
      chosen.write(scan, output);
      return;
    }
    try (Stream<Row> rows = scan.rows()) {
      Results results = results(chosen, output, selectedFields(table));
      for (Iterator<Row> left = rows.iterator(); left.hasNext(); ) {
        results.add(left.next());
      }
      results.finish();
    }
  }
}
