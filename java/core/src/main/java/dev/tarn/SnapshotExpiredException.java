package dev.tarn;

/** The version, tag or snapshot that was opened is no longer stored. Open a newer one. */
public final class SnapshotExpiredException extends TarnException {
  private static final long serialVersionUID = 1L;

  public SnapshotExpiredException(String message) {
    super(message);
  }
}
