package dev.tarn;

/** The call took longer than {@link TableOptions#timeout}. A write may still land. */
public final class CallTimeoutException extends TarnException {
  private static final long serialVersionUID = 1L;

  public CallTimeoutException(String message) {
    super(message);
  }
}
