package dev.tarn;

/** Stored bytes failed their checksum or make no sense. The message names the object. */
public final class CorruptDataException extends TarnException {
  private static final long serialVersionUID = 1L;

  public CorruptDataException(String message) {
    super(message);
  }
}
