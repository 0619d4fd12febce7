package dev.tarn;

/**
 * Too many WAL generations are pending and auto-merge is off. Call {@link Table#mergeWal()} first.
 */
public final class BacklogFullException extends TarnException {
  private static final long serialVersionUID = 1L;

  public BacklogFullException(String message) {
    super(message);
  }
}
