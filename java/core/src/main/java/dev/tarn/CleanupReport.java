package dev.tarn;

import dev.tarn.internal.WireReader;

/** What a cleanup removed, or would remove. */
public final class CleanupReport {
  private final long oldestVersion;
  private final long versions;
  private final long generations;
  private final long files;
  private final long bytes;

  CleanupReport(WireReader reply) {
    oldestVersion = reply.readLong();
    versions = reply.readLong();
    generations = reply.readLong();
    files = reply.readLong();
    bytes = reply.readLong();
  }

  /** Returns the first version that can still be opened by its number. */
  public long oldestVersion() {
    return oldestVersion;
  }

  public long versions() {
    return versions;
  }

  /** Returns the number of merged WAL generations. */
  public long generations() {
    return generations;
  }

  /** Returns the number of all other files, orphans included. */
  public long files() {
    return files;
  }

  public long bytes() {
    return bytes;
  }

  @Override
  public String toString() {
    return "oldestVersion=%s, versions=%s, generations=%s, files=%s, bytes=%s"
        .formatted(oldestVersion, versions, generations, files, bytes);
  }
}
