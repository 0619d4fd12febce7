package dev.tarn;

/** What a compaction did. The files that it replaced stay until a cleanup removes them. */
public final class CompactionReport {
  private final long version;
  private final long fragmentsRemoved;
  private final long fragmentsAdded;
  private final long rowsPurged;

  CompactionReport(Bridge.Compaction compaction) {
    version = compaction.version();
    fragmentsRemoved = compaction.fragmentsRemoved();
    fragmentsAdded = compaction.fragmentsAdded();
    rowsPurged = compaction.rowsPurged();
  }

  /**
   * Returns the version that has the new files. If there was nothing to do, no new one was made.
   */
  public long version() {
    return version;
  }

  public long fragmentsRemoved() {
    return fragmentsRemoved;
  }

  public long fragmentsAdded() {
    return fragmentsAdded;
  }

  /** Returns how many deleted rows the table's files no longer hold. */
  public long rowsPurged() {
    return rowsPurged;
  }

  @Override
  public String toString() {
    return "version=%s, fragmentsRemoved=%s, fragmentsAdded=%s, rowsPurged=%s"
        .formatted(version, fragmentsRemoved, fragmentsAdded, rowsPurged);
  }
}
