package dev.tarn;

import dev.tarn.internal.ArrowBridge;
import dev.tarn.internal.Handle;
import dev.tarn.internal.Native;
import dev.tarn.internal.Schemas;
import dev.tarn.internal.WireReader;
import dev.tarn.internal.WireWriter;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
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
 * <p>Columns, and the fields of structs, are matched to the table's by name. A nullable one may be
 * left out, and a type may differ where no value can change, as from int32 to int64.
 */
public final class Input {
  private static final int ROWS = 0;
  private static final int ARROW_STREAM = 1;
  private static final int FILES = 2;
  private static final int ARROW_IPC = 3;
  private static final int SPOOL_PIECE_BYTES = 1 << 20;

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
   *
   * <p>The write throws what the reader throws. A checked exception comes as the cause of an {@link
   * InvalidInputException}.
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

  /** Like {@link #files(List, FileOptions)}, with the defaults. */
  public static Input files(String... uris) {
    return files(List.of(uris), FileOptions.defaults());
  }

  /**
   * Files of Parquet, Arrow IPC, CSV or JSON, or folders of them, each by its path or {@linkplain
   * Tarn URI}. They are streamed twice: first to learn a type for all the values of each column,
   * and then for the rows.
   *
   * <p>Text takes the types of a table that exists. In a new one, lists of floats that all have one
   * length become a vector column. Closing the session stops the write, which then deletes what it
   * has stored.
   */
  public static Input files(List<String> uris, FileOptions options) {
    List<String> all = List.copyOf(uris);
    return new Input((request, call) -> call.apply(writeFiles(request, all, null, options)));
  }

  /**
   * Like {@link #files(List, FileOptions)}, for the bytes of one file. The write first copies them
   * to a nameless temporary file, and leaves the stream open. An {@link IOException} of the stream
   * comes as an {@link UncheckedIOException}, and anything else as itself.
   */
  public static Input stream(InputStream bytes, FileOptions options) {
    return new Input(
        (request, call) -> {
          WireWriter folder =
              new WireWriter()
                  .optional(Settings.text("spill_directory").orElse(null), WireWriter::text);
          try (Handle spool =
              new Handle(Handle.callStatic(Native::newSpool, folder).readLong(), 0, null)) {
            byte[] piece;
            do {
              piece = bytes.readNBytes(SPOOL_PIECE_BYTES);
              spool.call(Native::writeSpool, new WireWriter().bytes(piece));
            } while (piece.length == SPOOL_PIECE_BYTES);
            return call.apply(writeFiles(request, List.of(), spool, options));
          } catch (IOException failure) {
            throw new UncheckedIOException(failure);
          }
        });
  }

  private static WireWriter writeFiles(
      WireWriter request, List<String> uris, @Nullable Handle spool, FileOptions options) {
    return options.write(
        request.writeByte(FILES).list(uris, WireWriter::text).optional(spool, Handle::write));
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
