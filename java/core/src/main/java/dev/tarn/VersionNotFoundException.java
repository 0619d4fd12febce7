package dev.tarn;

/** The table has no such version or tag. */
public final class VersionNotFoundException extends TarnException {
  private static final long serialVersionUID = 1L;

  public VersionNotFoundException(String message) {
    super(message);
  }
}
