package dev.tarn;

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

  ScanPart(Bridge.ScanPart part) {
    view = part.snapshot();
    firstRowId = part.firstRowId();
    endRowId = part.endRowId();
    hasPending = part.hasPending();
    rows = part.rows();
    bytes = part.bytes();
  }

  /** Returns how many rows the filter is tried on. For pending rows it is a rough guess. */
  public long estimatedRows() {
    return rows;
  }

  /** Returns what those rows take in the store, with all of their columns. */
  public long estimatedBytes() {
    return bytes;
  }

  Bridge.ScanPart toBridge() {
    return new Bridge.ScanPart(view, firstRowId, endRowId, hasPending, rows, bytes);
  }

  @Override
  public String toString() {
    return "ScanPart["
        + (hasPending ? "pending rows" : "row ids " + firstRowId + " to " + endRowId)
        + "]";
  }
}
