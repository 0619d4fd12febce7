package dev.tarn;

/**
 * The store did not say whether the change was committed. Look at the table before calling again.
 */
public final class CommitUnknownException extends TarnException {
  private static final long serialVersionUID = 1L;

  public CommitUnknownException(String message) {
    super(message);
  }
}
