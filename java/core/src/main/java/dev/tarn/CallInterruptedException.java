package dev.tarn;

/** The thread was interrupted, and still is. A write may still land. */
public final class CallInterruptedException extends TarnException {
  private static final long serialVersionUID = 1L;

  public CallInterruptedException(String message) {
    super(message);
  }
}
