package dev.tarn;

import dev.tarn.internal.WireReader;
import java.util.List;

/** What a table holds at one version. */
public final class TableInfo {
  private final long version;
  private final int formatVersion;
  private final long baseRows;
  private final long fragments;
  private final long pendingGenerations;
  private final List<IndexInfo> indexes;

  TableInfo(WireReader reply) {
    version = reply.readLong();
    formatVersion = reply.readInt();
    baseRows = reply.readLong();
    fragments = reply.readLong();
    pendingGenerations = reply.readLong();
    indexes = reply.list(IndexInfo::new);
  }

  public long version() {
    return version;
  }

  public int formatVersion() {
    return formatVersion;
  }

  public long baseRows() {
    return baseRows;
  }

  public long fragments() {
    return fragments;
  }

  public long pendingGenerations() {
    return pendingGenerations;
  }

  public List<IndexInfo> indexes() {
    return indexes;
  }

  @Override
  public String toString() {
    return "version=%s, formatVersion=%s, baseRows=%s, fragments=%s, pendingGenerations=%s, indexes=%s"
        .formatted(version, formatVersion, baseRows, fragments, pendingGenerations, indexes);
  }
}
