package dev.tarn;

/**
 * Anything that Tarn throws. The subclass says what to do; this class itself means a bug in Tarn.
 */
public class TarnException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public TarnException(String message) {
    super(message);
  }
}
