package dev.tarn;

/** This release or this store can't do what was asked. Calling again won't help. */
public final class UnsupportedException extends TarnException {
  private static final long serialVersionUID = 1L;

  public UnsupportedException(String message) {
    super(message);
  }
}
