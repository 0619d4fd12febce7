package dev.tarn;

/** What a cleanup removed, or would remove. */
public final class CleanupReport {
  private final long oldestVersion;
  private final long versions;
  private final long generations;
  private final long files;
  private final long bytes;

  CleanupReport(Bridge.Cleanup cleanup) {
    oldestVersion = cleanup.oldestVersion();
    versions = cleanup.versions();
    generations = cleanup.generations();
    files = cleanup.files();
    bytes = cleanup.bytes();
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
