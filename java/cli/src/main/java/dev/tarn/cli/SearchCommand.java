package dev.tarn.cli;

import dev.tarn.Input;
import dev.tarn.InvalidInputException;
import dev.tarn.Metric;
import dev.tarn.Row;
import dev.tarn.Search;
import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "search", description = "For each query, print a JSON array of the nearest rows.")
final class SearchCommand extends TableCommand {
  private static final int QUERIES_AT_ONCE = 128;

  @Parameters(index = "1", paramLabel = "COL", description = "The vector column.")
  String column;

  @Option(
      names = "--queries",
      required = true,
      paramLabel = "FILE",
      description = "A Parquet file with the column COL.")
  Path queries;

  @Option(names = "--limit", paramLabel = "K", description = "Rows for each query; 10 by default.")
  @Nullable Integer limit;

  @Option(
      names = "--probes",
      paramLabel = "N",
      description = "Partitions to look in; by default, chosen for the index.")
  @Nullable Integer probes;

  @Option(
      names = "--refine",
      paramLabel = "F",
      description = "Rank F times K candidates by exact distance.")
  @Nullable Integer refine;

  @Option(names = "--metric", description = "l2, cosine or dot, for a column without an index.")
  @Nullable Metric metric;

  @Option(names = "--exact", description = "Measure every row, without the index.")
  boolean isExact;

  @Option(names = "--where", paramLabel = "SQL", description = "Only rows for which this is true.")
  @Nullable String filter;

  @Mixin ReadOptions read;

  /** All queries see one view, which also spares each a check for a newer one. */
  @Override
  Table open() {
    try (Table newest = super.open()) {
      return session.open(newest.snapshot(), options());
    }
  }

  @Override
  void run(Table table) {
    try (Session session = Session.builder().build();
        Table loaded =
            session.create(
                "memory://queries",
                Input.parquet(List.of(queries)),
                null,
                TableOptions.defaults());
        var rows = loaded.scan().select(column).rows()) {
      for (Iterator<Row> left = rows.iterator(); left.hasNext(); ) {
        List<float[]> batch = new ArrayList<>();
        while (left.hasNext() && batch.size() < QUERIES_AT_ONCE) {
          batch.add(vector(left.next()));
        }
        search(table, batch).batch().forEach(console().output()::print);
      }
    }
  }

  private Search search(Table table, List<float[]> batch) {
    Search search = read.select(table.search(column, batch).source(read.source), Search::select);
    search = limit == null ? search : search.limit(limit);
    search = probes == null ? search : search.probes(probes);
    search = refine == null ? search : search.refine(refine);
    search = filter == null ? search : search.where(filter);
    search = isExact ? search.exact() : search;
    return metric == null ? search : search.metric(metric);
  }

  private float[] vector(Row query) {
    Object value = query.get(column);
    if (value instanceof float[] floats) {
      return floats;
    }
    if (!(value instanceof List<?> list && list.stream().allMatch(Number.class::isInstance))) {
      throw new InvalidInputException(queries + ": a query is not a list of numbers");
    }
    float[] floats = new float[list.size()];
    for (int at = 0; at < floats.length; at++) {
      floats[at] = ((Number) list.get(at)).floatValue();
    }
    return floats;
  }
}
