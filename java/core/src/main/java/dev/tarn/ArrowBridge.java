package dev.tarn;

import dev.tarn.internal.Schemas;
import java.io.IOException;
import java.util.function.LongConsumer;
import org.apache.arrow.c.ArrowArray;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/** All that touches Arrow's memory, so that programs that use only rows never load it. */
final class ArrowBridge {
  private ArrowBridge() {}

  /** Calls {@code use} with the address of a C stream over the reader, which ends up closed. */
  static void withStream(ArrowReader reader, BufferAllocator allocator, LongConsumer use) {
    try (ArrowArrayStream stream = ArrowArrayStream.allocateNew(allocator)) {
      WatchedReader watched = new WatchedReader(reader, allocator);
      Data.exportArrayStream(allocator, watched, stream);
      try {
        use.accept(stream.memoryAddress());
      } catch (TarnException failure) {
        throw watched.explain(failure);
      } finally {
        if (stream.snapshot().release != 0) {
          stream.release();
        }
      }
    }
  }

  /** Takes over a scan. Each batch is one native call, so errors keep their types. */
  static ArrowReader reader(Handle scan, byte[] schema, BufferAllocator allocator) {
    return new ArrowReader(allocator) {
      @Override
      public boolean loadNextBatch() throws IOException {
        prepareLoadNextBatch();
        try (ArrowArray batch = ArrowArray.allocateNew(allocator)) {
          boolean hasBatch = scan.call(Bridge.nextBatch(batch.memoryAddress()));
          if (hasBatch) {
            Data.importIntoVectorSchemaRoot(allocator, batch, getVectorSchemaRoot(), this);
          }
          return hasBatch;
        }
      }

      @Override
      public long bytesRead() {
        return 0;
      }

      @Override
      protected void closeReadSource() {
        scan.close();
      }

      @Override
      protected Schema readSchema() {
        return Schemas.read(schema);
      }
    };
  }
}
