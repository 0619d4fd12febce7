package dev.tarn;

import dev.tarn.internal.Handle;
import dev.tarn.internal.Native;
import dev.tarn.internal.WireWriter;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rows nearest to a vector. Each method returns a changed copy.
 *
 * <p>Rows that the column's index covers are found through it, with estimated distances. All
 * others, pending ones included, are measured exactly. A vector that is null, or holds a null, NaN
 * or infinity, is never found; nor is a zero vector by {@link Metric#COSINE}.
 */
public final class Search {
  /** The float column that each result has beside the selected ones. */
  public static final String DISTANCE = "_distance";

  private final Handle table;
  private final String column;
  private final float[] query;
  private Selection selection = Selection.EVERYTHING;
  private int limit = 10;
  private @Nullable Integer probes;
  private @Nullable Integer refine;
  private @Nullable Metric metric;

  Search(Handle table, String column, float[] query) {
    this.table = table;
    this.column = column;
    this.query = query;
  }

  public Search select(String... columns) {
    return with(copy -> copy.selection = selection.select(columns));
  }

  public Search source(Source source) {
    return with(copy -> copy.selection = selection.from(source));
  }

  /** Sets how many rows to find, 10 by default. */
  public Search limit(int rows) {
    return with(copy -> copy.limit = Arguments.atLeast(1, rows, "a limit"));
  }

  /**
   * Sets how many partitions to look in, 20 by default. More are added if those have too few rows.
   */
  public Search probes(int partitions) {
    return with(copy -> copy.probes = Arguments.atLeast(1, partitions, "probes"));
  }

  /** Takes {@code factor} times the limit from the index, and ranks those by exact distance. */
  public Search refine(int factor) {
    return with(copy -> copy.refine = Arguments.atLeast(1, factor, "refine"));
  }

  /**
   * By default, the index's metric, or L2 without an index. Another than the index's is an error.
   */
  public Search metric(Metric metric) {
    return with(copy -> copy.metric = Objects.requireNonNull(metric, "metric"));
  }

  /** Runs the search. The nearest row comes first. */
  public List<Row> rows() {
    return Values.readRows(table.call(Native::search, request()));
  }

  public CompletableFuture<List<Row>> rowsAsync() {
    return table.start(Native::search, request(), Values::readRows);
  }

  private WireWriter request() {
    WireWriter request = new WireWriter().text(column).floats(query).writeInt(limit);
    request.optional(probes, WireWriter::writeInt).optional(refine, WireWriter::writeInt);
    return selection.write(request.optional(metric, Arguments::writeName));
  }

  private Search with(Consumer<Search> change) {
    Search copy = new Search(table, column, query);
    copy.selection = selection;
    copy.limit = limit;
    copy.probes = probes;
    copy.refine = refine;
    copy.metric = metric;
    change.accept(copy);
    return copy;
  }
}
