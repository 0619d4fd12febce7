package dev.tarn;

/** The table, session, scan or blob was closed before the call. */
public final class ClosedException extends TarnException {
  private static final long serialVersionUID = 1L;

  public ClosedException(String message) {
    super(message);
  }
}
