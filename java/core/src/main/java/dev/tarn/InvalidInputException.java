package dev.tarn;

/** An argument, option or row was refused. Nothing was changed; correct it and call again. */
public class InvalidInputException extends TarnException {
  private static final long serialVersionUID = 1L;

  public InvalidInputException(String message) {
    super(message);
  }
}
