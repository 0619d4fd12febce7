package dev.tarn;

import java.util.List;

/** What {@link Table#verify} read, and what it found wrong. */
public final class VerificationReport {
  private final long version;
  private final long versions;
  private final long files;
  private final long baseRows;
  private final List<String> problems;

  VerificationReport(Bridge.Verification found) {
    version = found.version();
    versions = found.versions();
    files = found.files();
    baseRows = found.baseRows();
    problems = found.problems();
  }

  /** Returns the version whose keys and indexes were checked. */
  public long version() {
    return version;
  }

  /** Returns the number of versions whose files were read. */
  public long versions() {
    return versions;
  }

  public long files() {
    return files;
  }

  public long baseRows() {
    return baseRows;
  }

  /** Returns one sentence for each problem, which names the file if there is one to blame. */
  public List<String> problems() {
    return problems;
  }

  public boolean isSound() {
    return problems.isEmpty();
  }

  @Override
  public String toString() {
    return "version=%s, versions=%s, files=%s, baseRows=%s, problems=%s"
        .formatted(version, versions, files, baseRows, problems);
  }
}
