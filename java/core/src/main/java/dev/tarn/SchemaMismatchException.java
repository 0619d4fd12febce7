package dev.tarn;

/** Rows or a query don't fit the table's columns. Nothing was changed. */
public final class SchemaMismatchException extends InvalidInputException {
  private static final long serialVersionUID = 1L;

  public SchemaMismatchException(String message) {
    super(message);
  }
}
