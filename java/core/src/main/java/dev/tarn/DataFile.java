package dev.tarn;

/** A Parquet file of a table's base, which other programs can read. */
public final class DataFile {
  private final String uri;
  private final long rows;
  private final long deletedRows;
  private final long sizeBytes;
  private final boolean isReadableAsIs;

  DataFile(Bridge.DataFile file) {
    uri = file.uri();
    rows = file.rows();
    deletedRows = file.deletedRows();
    sizeBytes = file.sizeBytes();
    isReadableAsIs = file.isReadableAsIs();
  }

  /** Returns a path on the local disk, and otherwise a URI. */
  public String uri() {
    return uri;
  }

  /** Returns how many rows the file holds, the deleted ones included. */
  public long rows() {
    return rows;
  }

  /**
   * Returns how many of them are deleted. Other programs see those until {@link Table#compact} has
   * run.
   */
  public long deletedRows() {
    return deletedRows;
  }

  public long sizeBytes() {
    return sizeBytes;
  }

  /**
   * Returns whether another program that reads this file gets the table's rows and columns. It does
   * not if rows were deleted or columns changed since the file was written: a name in the file may
   * then be that of another column. {@link Table#compact} writes such files again.
   */
  public boolean isReadableAsIs() {
    return isReadableAsIs;
  }

  @Override
  public String toString() {
    return "uri=%s, rows=%s, deletedRows=%s, sizeBytes=%s, isReadableAsIs=%s"
        .formatted(uri, rows, deletedRows, sizeBytes, isReadableAsIs);
  }
}
