package dev.tarn;

import java.io.IOException;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Stands for a caller's reader, and keeps what that throws. Arrow's C interface passes on only the
 * text of an exception.
 */
final class WatchedReader extends ArrowReader {
  private interface Call<T, E extends Exception> {
    T run() throws E;
  }

  private final ArrowReader reader;
  private volatile @Nullable Throwable thrown;

  WatchedReader(ArrowReader reader, BufferAllocator allocator) {
    super(allocator);
    this.reader = reader;
  }

  /**
   * Returns what a failed write shall throw: what the reader threw, if that is unchecked. A checked
   * exception can't pass as itself, and becomes the cause.
   */
  RuntimeException explain(TarnException failure) {
    if (thrown instanceof Error error) {
      throw error;
    } else if (thrown instanceof RuntimeException unchecked) {
      return unchecked;
    } else if (thrown != null) {
      failure.initCause(thrown);
    }
    return failure;
  }

  @Override
  public boolean loadNextBatch() throws IOException {
    return watch(reader::loadNextBatch);
  }

  @Override
  public VectorSchemaRoot getVectorSchemaRoot() throws IOException {
    return watch(reader::getVectorSchemaRoot);
  }

  @Override
  public Map<Long, Dictionary> getDictionaryVectors() throws IOException {
    return watch(reader::getDictionaryVectors);
  }

  @Override
  public Dictionary lookup(long id) {
    return watch(() -> reader.lookup(id));
  }

  @Override
  public Set<Long> getDictionaryIds() {
    return watch(reader::getDictionaryIds);
  }

  @Override
  public long bytesRead() {
    return reader.bytesRead();
  }

  @Override
  protected Schema readSchema() throws IOException {
    return getVectorSchemaRoot().getSchema();
  }

  @Override
  protected void closeReadSource() throws IOException {
    reader.close();
  }

  private <T, E extends Exception> T watch(Call<T, E> call) throws E {
    try {
      return call.run();
    } catch (Throwable failure) {
      thrown = failure;
      throw failure;
    }
  }
}
