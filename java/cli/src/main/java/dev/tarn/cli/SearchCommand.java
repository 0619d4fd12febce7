package dev.tarn.cli;

import dev.tarn.Input;
import dev.tarn.InvalidInputException;
import dev.tarn.Metric;
import dev.tarn.Row;
import dev.tarn.Search;
import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import dev.tarn.Tarn;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "search", description = "For each query, print a JSON array of the nearest rows.")
final class SearchCommand extends TableCommand {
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
      description = "Partitions to look in; 20 by default.")
  @Nullable Integer probes;

  @Option(
      names = "--refine",
      paramLabel = "F",
      description = "Rank F times K candidates by exact distance.")
  @Nullable Integer refine;

  @Option(names = "--metric", description = "l2, cosine or dot, for a column without an index.")
  @Nullable Metric metric;

  @Mixin ReadOptions read;

  SearchCommand(Console console) {
    super(console);
  }

  /** All queries see one view, which also spares each a check for a newer one. */
  @Override
  Table open() {
    try (Table newest = super.open()) {
      return Tarn.open(newest.snapshot(), options());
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
      rows.forEach(query -> console.output().print(search(table, vector(query)).rows()));
    }
  }

  private Search search(Table table, float[] query) {
    Search search = read.select(table.search(column, query).source(read.source), Search::select);
    search = limit == null ? search : search.limit(limit);
    search = probes == null ? search : search.probes(probes);
    search = refine == null ? search : search.refine(refine);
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
