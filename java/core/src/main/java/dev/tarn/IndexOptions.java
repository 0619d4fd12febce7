package dev.tarn;

import dev.tarn.internal.WireWriter;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What vector index to build. Each method returns a changed copy. */
public final class IndexOptions {
  private final IndexType type;
  private final Metric metric;
  private final @Nullable Integer partitions;
  private final @Nullable Integer bits;

  private IndexOptions(
      IndexType type, Metric metric, @Nullable Integer partitions, @Nullable Integer bits) {
    this.type = Objects.requireNonNull(type, "type");
    this.metric = Objects.requireNonNull(metric, "metric");
    this.partitions = partitions;
    this.bits = bits;
  }

  public static IndexOptions of(IndexType type) {
    return new IndexOptions(type, Metric.L2, null, null);
  }

  /** Sets the metric that searches will use, {@link Metric#L2} by default. */
  public IndexOptions metric(Metric metric) {
    return new IndexOptions(type, metric, partitions, bits);
  }

  /** By default, the square root of the number of rows. There are never more than vectors. */
  public IndexOptions partitions(int partitions) {
    return new IndexOptions(type, metric, Arguments.atLeast(1, partitions, "partitions"), bits);
  }

  /** Sets the bits for each dimension: 1 to 8, and 5 by default. */
  public IndexOptions bits(int bits) {
    return new IndexOptions(type, metric, partitions, Arguments.atLeast(1, bits, "bits"));
  }

  WireWriter write(WireWriter request) {
    Arguments.writeName(Arguments.writeName(request, type), metric);
    return request.optional(partitions, WireWriter::writeInt).optional(bits, WireWriter::writeInt);
  }
}
