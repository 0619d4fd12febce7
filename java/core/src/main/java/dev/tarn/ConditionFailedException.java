package dev.tarn;

/**
 * A row was not as an {@link Edit} expected, and the message names its key. Nothing was changed. A
 * lookup in the same session now sees that row, or a newer one.
 */
public final class ConditionFailedException extends TarnException {
  private static final long serialVersionUID = 1L;

  public ConditionFailedException(String message) {
    super(message);
  }
}
