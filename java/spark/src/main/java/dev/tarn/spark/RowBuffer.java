package dev.tarn.spark;

import dev.tarn.Input;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.arrow.ArrowWriter;
import org.apache.spark.sql.types.StructType;

/**
 * Gathers Spark's rows into a batch, with Spark's own Arrow. Only bytes cross to Tarn, so its
 * version doesn't matter.
 */
final class RowBuffer implements AutoCloseable {
  private static final int MAX_ROWS = 65_536;
  private static final long MAX_GROWTH_BYTES = 8 << 20;

  private final BufferAllocator allocator = new RootAllocator();
  private final Schema schema;
  private VectorSchemaRoot vectors;
  private ArrowWriter writer;
  private long emptyBytes;
  private int rows;

  RowBuffer(StructType columns) {
    schema = Types.toArrow(columns.asNullable(), Map.of());
    start();
  }

  private void start() {
    vectors = VectorSchemaRoot.create(schema, allocator);
    writer = ArrowWriter.create(vectors);
    emptyBytes = allocator.getAllocatedMemory();
    rows = 0;
  }

  void add(InternalRow row) {
    writer.write(row);
    rows++;
  }

  boolean isEmpty() {
    return rows == 0;
  }

  boolean isFull() {
    return rows == MAX_ROWS || allocator.getAllocatedMemory() - emptyBytes > MAX_GROWTH_BYTES;
  }

  Input take() {
    writer.finish();
    var bytes = new ByteArrayOutputStream();
    try (var stream = new ArrowStreamWriter(vectors, null, bytes)) {
      stream.writeBatch();
    } catch (IOException impossible) {
      throw new UncheckedIOException(impossible);
    }
    vectors.close();
    start();
    return Input.arrowIpc(bytes.toByteArray());
  }

  @Override
  public void close() {
    vectors.close();
    allocator.close();
  }
}
