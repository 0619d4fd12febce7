package dev.tarn;

import dev.tarn.internal.WireReader;

/** A Parquet file of a table's base, which other programs can read. */
public final class DataFile {
  private final String uri;
  private final long rows;
  private final long sizeBytes;

  DataFile(WireReader reply) {
    uri = reply.text();
    rows = reply.readLong();
    sizeBytes = reply.readLong();
  }

  /** Returns a path on the local disk, and otherwise a URI. */
  public String uri() {
    return uri;
  }

  public long rows() {
    return rows;
  }

  public long sizeBytes() {
    return sizeBytes;
  }

  @Override
  public String toString() {
    return "uri=%s, rows=%s, sizeBytes=%s".formatted(uri, rows, sizeBytes);
  }
}
