package dev.tarn;

/** The store refused the credentials, or there are none. */
public final class PermissionDeniedException extends TarnException {
  private static final long serialVersionUID = 1L;

  public PermissionDeniedException(String message) {
    super(message);
  }
}
