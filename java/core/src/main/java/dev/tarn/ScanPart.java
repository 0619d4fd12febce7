package dev.tarn;

import dev.tarn.internal.WireReader;
import dev.tarn.internal.WireWriter;
import java.io.Serializable;

/** A share of a fixed view's rows. See {@link Scan#split}. */
public final class ScanPart implements Serializable {
  private static final long serialVersionUID = 1L;

  private final long view;
  private final long firstRowId;
  private final long endRowId;
  private final boolean hasPending;
  private final long rows;
  private final long bytes;

  ScanPart(WireReader reply) {
    view = reply.readLong();
    firstRowId = reply.readLong();
    endRowId = reply.readLong();
    hasPending = reply.readByte() != 0;
    rows = reply.readLong();
    bytes = reply.readLong();
  }

  /** Returns how many rows the filter is tried on. For pending rows it is a rough guess. */
  public long estimatedRows() {
    return rows;
  }

  /** Returns what those rows take in the store, with all of their columns. */
  public long estimatedBytes() {
    return bytes;
  }

  WireWriter write(WireWriter request) {
    return request.writeLong(view).writeLong(firstRowId).writeLong(endRowId).flag(hasPending);
  }

  @Override
  public String toString() {
    return "ScanPart["
        + (hasPending ? "pending rows" : "row ids " + firstRowId + " to " + endRowId)
        + "]";
  }
}
