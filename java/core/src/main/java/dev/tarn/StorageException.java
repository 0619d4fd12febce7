package dev.tarn;

/**
 * The store failed, retries included. A transaction changed nothing; ingested rows may still land.
 */
public final class StorageException extends TarnException {
  private static final long serialVersionUID = 1L;

  public StorageException(String message) {
    super(message);
  }
}
