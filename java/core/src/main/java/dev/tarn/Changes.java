package dev.tarn;

/** How many rows a transaction changed. */
public final class Changes {
  private final long version;
  private final long inserted;
  private final long updated;
  private final long deleted;

  Changes(Bridge.Changes changes) {
    version = changes.version();
    inserted = changes.inserted();
    updated = changes.updated();
    deleted = changes.deleted();
  }

  /** Returns the version that has the changes. If there were none, no new one was made. */
  public long version() {
    return version;
  }

  public long inserted() {
    return inserted;
  }

  public long updated() {
    return updated;
  }

  public long deleted() {
    return deleted;
  }

  @Override
  public String toString() {
    return "version=%s, inserted=%s, updated=%s, deleted=%s"
        .formatted(version, inserted, updated, deleted);
  }
}
