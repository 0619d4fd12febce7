package dev.tarn;

import dev.tarn.internal.ArrowBridge;
import dev.tarn.internal.Handle;
import dev.tarn.internal.Native;
import dev.tarn.internal.WireReader;
import dev.tarn.internal.WireWriter;
import java.util.Collections;
import java.util.Iterator;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.function.Consumer;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/**
 * Reads a table in order: the base as it was written, in which a changed row counts as a new one,
 * and then the pending rows. A scan is immutable. Each run of it streams one view, whatever is
 * written meanwhile, and outlives the table's handle.
 */
public final class Scan {
  private final Handle table;
  private final Selection selection;
  private final @Nullable Sql filter;
  private final @Nullable Long limit;

  Scan(Handle table, Selection selection, @Nullable Sql filter, @Nullable Long limit) {
    this.table = table;
    this.selection = selection;
    this.filter = filter;
    this.limit = limit;
  }

  public Scan select(String... columns) {
    return new Scan(table, selection.select(columns), filter, limit);
  }

  public Scan source(Source source) {
    return new Scan(table, selection.from(source), filter, limit);
  }

  /**
   * Keeps the rows for which a SQL condition is true. It replaces an earlier filter. The manual has
   * the language.
   *
   * <p>Each {@code ?} takes the next parameter, which never becomes SQL, and so is safe for users'
   * text. After {@code IN}, a collection stands for all of its values: {@code where("price < ? AND
   * tag IN (?)", 10, tags)}.
   */
  public Scan where(String filter, @Nullable Object... parameters) {
    return new Scan(table, selection, Sql.of(filter, parameters), limit);
  }

  public Scan limit(long rows) {
    return new Scan(table, selection, filter, Arguments.atLeast(0, rows, "a limit"));
  }

  /** Returns how many rows the scan would give. */
  public long count() {
    WireWriter request =
        Arguments.writeName(new WireWriter(), selection.source()).optional(filter, Sql::write);
    long rows = table.call(Native::count, request).readLong();
    return limit == null ? rows : Math.min(rows, limit);
  }

  /** Streams plain rows. Close a stream that is not read to its end. */
  public Stream<Row> rows() {
    Handle scan = table.adopt(table.call(Native::scan, request()).readLong());
    return StreamSupport.stream(new Rows(scan), false).onClose(scan::close);
  }

  /** Streams Arrow batches, without a copy. The caller closes the reader. */
  public ArrowReader toArrow(BufferAllocator allocator) {
    WireReader reply = table.call(Native::scan, request());
    return ArrowBridge.reader(table.adopt(reply.readLong()), reply.bytes(), allocator);
  }

  /**
   * Fills the empty {@code ArrowArrayStream} at an address, for programs with an Arrow of their
   * own. The caller releases it. A wrong address can crash the JVM.
   */
  public void exportTo(long streamAddress) {
    table.call(Native::exportScan, request().writeLong(streamAddress));
  }

  private WireWriter request() {
    return selection
        .write(new WireWriter())
        .optional(filter, Sql::write)
        .optional(limit, WireWriter::writeLong);
  }

  private static final class Rows extends Spliterators.AbstractSpliterator<Row> {
    private final Handle scan;
    private Iterator<Row> batch = Collections.emptyIterator();
    private boolean hasEnded;

    Rows(Handle scan) {
      super(Long.MAX_VALUE, Spliterator.ORDERED | Spliterator.NONNULL);
      this.scan = scan;
    }

    @Override
    public boolean tryAdvance(Consumer<? super Row> action) {
      while (!batch.hasNext() && !hasEnded) {
        WireReader reply = scan.call(Native::nextRows);
        hasEnded = reply.isAtEnd();
        if (hasEnded) {
          scan.close();
        } else {
          batch = Values.readRows(reply).iterator();
        }
      }
      if (!hasEnded) {
        action.accept(batch.next());
      }
      return !hasEnded;
    }
  }
}
