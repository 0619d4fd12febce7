package dev.tarn;

import org.apache.arrow.vector.types.pojo.Schema;

/**
 * A scan's batches in Tarn's own memory, laid out as Arrow's C data interface says. For one thread
 * at a time.
 */
public final class LentBatches implements AutoCloseable {
  private final Handle scan;
  private final Schema schema;

  LentBatches(Handle scan, Schema schema) {
    this.scan = scan;
    this.schema = schema;
  }

  public Schema schema() {
    return schema;
  }

  /**
   * Returns the address of the next batch's {@code ArrowArray}, a struct of the columns, or 0 at
   * the end. Don't release it. It is freed by the next call, by {@link #close}, or once this object
   * is unreachable. Reading it after that can crash the JVM.
   */
  public long next() {
    return scan.call(Bridge.lendBatch());
  }

  @Override
  public void close() {
    scan.close();
  }
}
