package dev.tarn;

/** There is no table at the URI, or the one that was opened has been dropped. */
public final class TableNotFoundException extends TarnException {
  private static final long serialVersionUID = 1L;

  public TableNotFoundException(String message) {
    super(message);
  }
}
