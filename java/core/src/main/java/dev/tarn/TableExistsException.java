package dev.tarn;

/** There is already a table where one was to be made. It was left as it is. */
public final class TableExistsException extends TarnException {
  private static final long serialVersionUID = 1L;

  public TableExistsException(String message) {
    super(message);
  }
}
