package dev.tarn;

import dev.tarn.internal.ArrowBridge;
import dev.tarn.internal.Schemas;
import dev.tarn.internal.WireReader;
import dev.tarn.internal.WireWriter;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Rows for a transaction to write.
 *
 * <p>Columns are matched to the table's by name. A nullable one may be left out, and a type may
 * differ where no value can change, as from int32 to int64.
 */
public final class Input {
  private static final int ROWS = 0;
  private static final int ARROW_STREAM = 1;
  private static final int PARQUET = 2;
  private static final int ARROW_IPC = 3;

  private final BiFunction<WireWriter, Function<WireWriter, WireReader>, WireReader> sender;

  private Input(BiFunction<WireWriter, Function<WireWriter, WireReader>, WireReader> sender) {
    this.sender = sender;
  }

  public static Input empty(Schema schema) {
    return rows(schema, List.of());
  }

  /** Plain rows, for a table that exists. They may take up to 2 GiB. */
  public static Input rows(Collection<Row> rows) {
    return withSchema(null, rows);
  }

  /** Plain rows with a schema, as a new table needs. */
  public static Input rows(Schema schema, Collection<Row> rows) {
    return withSchema(Schemas.write(schema), rows);
  }

  /**
   * All the batches of a reader, streamed without a copy. It is read on the writing thread and
   * closed by the write. Tarn holds each batch for a while, so the reader must put the next in new
   * buffers, as Arrow's own readers and {@code allocateNew} do.
   */
  public static Input arrow(ArrowReader reader, BufferAllocator allocator) {
    return new Input(
        (request, call) ->
            ArrowBridge.withStream(
                reader, allocator, address -> arrowStream(address).send(request, call)));
  }

  /**
   * The {@code ArrowArrayStream} at an address, for programs with an Arrow of their own. The write
   * takes the stream over, unless it fails before it begins. A wrong address can crash the JVM.
   */
  public static Input arrowStream(long address) {
    return new Input(
        (request, call) -> call.apply(request.writeByte(ARROW_STREAM).writeLong(address)));
  }

  /**
   * An Arrow IPC stream without compression, for programs whose Arrow has no C data interface. It
   * is copied.
   */
  public static Input arrowIpc(byte[] stream) {
    return new Input((request, call) -> call.apply(request.writeByte(ARROW_IPC).bytes(stream)));
  }

  /** Local Parquet files, read one after another by the native library. */
  public static Input parquet(List<Path> files) {
    List<String> names = files.stream().map(Path::toString).toList();
    return new Input(
        (request, call) -> call.apply(request.writeByte(PARQUET).list(names, WireWriter::text)));
  }

  private static Input withSchema(byte @Nullable [] schema, Collection<Row> rows) {
    return new Input(
        (request, call) ->
            call.apply(
                Values.writeAll(
                    request.writeByte(ROWS).optional(schema, WireWriter::bytes), rows)));
  }

  /** Ends the request with these rows, and keeps them alive during the call. */
  WireReader send(WireWriter request, Function<WireWriter, WireReader> call) {
    return sender.apply(request, call);
  }
}
