package dev.tarn;

import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What vector index to build. Each method returns a changed copy. */
public final class IndexOptions {
  private final IndexType type;
  private @Nullable Metric metric;
  private @Nullable Integer partitions;
  private @Nullable Integer bits;
  private @Nullable List<float[]> centroids;

  private IndexOptions(IndexType type) {
    this.type = Objects.requireNonNull(type, "type");
  }

  public static IndexOptions of(IndexType type) {
    return new IndexOptions(type);
  }

  /**
   * Sets the metric, which becomes the column's. By default the index takes the one that the column
   * has: see {@link Table#setMetric}.
   */
  public IndexOptions metric(Metric metric) {
    return with(copy -> copy.metric = Objects.requireNonNull(metric, "metric"));
  }

  /**
   * By default, the square root of the number of rows or, with graphs, one for each 4,096 rows if
   * that is fewer. There are never more than vectors.
   */
  public IndexOptions partitions(int partitions) {
    return with(copy -> copy.partitions = Arguments.atLeast(1, partitions, "partitions"));
  }

  /** Sets RaBitQ's bits for each dimension: 1 to 8, and 5 by default. */
  public IndexOptions bits(int bits) {
    return with(copy -> copy.bits = Arguments.atLeast(1, bits, "bits"));
  }

  /** Gives the partitions' centroids, so that none are trained. For a cosine, of unit vectors. */
  public IndexOptions centroids(List<float[]> centroids) {
    return with(copy -> copy.centroids = centroids.stream().map(float[]::clone).toList());
  }

  Bridge.IndexOptions toBridge() {
    return new Bridge.IndexOptions(type, metric, partitions, bits, centroids);
  }

  private IndexOptions with(Consumer<IndexOptions> change) {
    IndexOptions copy = new IndexOptions(type);
    copy.metric = metric;
    copy.partitions = partitions;
    copy.bits = bits;
    copy.centroids = centroids;
    change.accept(copy);
    return copy;
  }
}
