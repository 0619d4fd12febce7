package dev.tarn;

/** Another writer's change rules this one out. Nothing was changed; it is safe to call again. */
public final class ConflictException extends TarnException {
  private static final long serialVersionUID = 1L;

  public ConflictException(String message) {
    super(message);
  }
}
