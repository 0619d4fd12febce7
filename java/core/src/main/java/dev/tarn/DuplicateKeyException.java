package dev.tarn;

/** A key is given twice, or is already in the table. The message names it. Nothing was changed. */
public final class DuplicateKeyException extends InvalidInputException {
  private static final long serialVersionUID = 1L;

  public DuplicateKeyException(String message) {
    super(message);
  }
}
