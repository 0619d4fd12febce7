package dev.tarn.cli;

import dev.tarn.IndexBuild;
import dev.tarn.IndexOptions;
import dev.tarn.IndexType;
import dev.tarn.Metric;
import dev.tarn.Table;
import java.io.IOException;
import java.util.OptionalDouble;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "create",
    description = "Index a vector column, in place of any index that it has.",
    footer = "tarn index create photos vector --metric cosine")
final class CreateIndexCommand extends TableCommand {
  @Parameters(index = "1", paramLabel = "COL")
  String column;

  @Option(
      names = "--type",
      paramLabel = "TYPE",
      description = "ivf_rq (the default), ivf_flat, ivf_sq, ivf_pq, ivf_hnsw_sq or ivf_hnsw_rq.")
  IndexType type = IndexType.IVF_RQ;

  @Option(
      names = "--metric",
      paramLabel = "METRIC",
      description = "l2, cosine or dot; by default the column's, which is l2 until it is set.")
  @Nullable Metric metric;

  @Option(
      names = "--partitions",
      paramLabel = "N",
      description = "By default, chosen for the number of rows.")
  @Nullable Integer partitions;

  @Option(
      names = "--bits",
      paramLabel = "N",
      description = "RaBitQ's bits for each dimension, 1 to 8; 5 by default.")
  @Nullable Integer bits;

  @Override
  void run(Table table) throws IOException {
    IndexOptions options = IndexOptions.of(type);
    options = metric == null ? options : options.metric(metric);
    options = partitions == null ? options : options.partitions(partitions);
    try (IndexBuild build = table.startIndex(column, bits == null ? options : options.bits(bits))) {
      printVersion(progress().during(() -> state(build.progress()), build::await));
    }
  }

  private static Progress.State state(IndexBuild.Progress build) {
    return new Progress.State(
        "Indexing: " + Json.text(build.stage()), OptionalDouble.of(build.share()));
  }
}
