package dev.tarn;

import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** One version in a table's history. */
public final class VersionInfo {
  private final long version;
  private final Instant committedAt;
  private final long baseRows;
  private final String operation;

  VersionInfo(Bridge.VersionInfo info) {
    version = info.version();
    committedAt = Instant.EPOCH.plus(info.committedMicros(), ChronoUnit.MICROS);
    baseRows = info.baseRows();
    operation = info.operation();
  }

  public long version() {
    return version;
  }

  /** Returns the time by the writer's clock. It is always later than that of the version before. */
  public Instant committedAt() {
    return committedAt;
  }

  public long baseRows() {
    return baseRows;
  }

  /**
   * Returns what made the version, such as {@code "append"}. It is for people, and may be reworded.
   */
  public String operation() {
    return operation;
  }

  @Override
  public String toString() {
    return "version=%s, committedAt=%s, baseRows=%s, operation=%s"
        .formatted(version, committedAt, baseRows, operation);
  }
}
