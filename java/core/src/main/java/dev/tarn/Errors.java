package dev.tarn;

/** Gives each kind of native error its exception. */
final class Errors {
  private Errors() {}

  static TarnException exception(Bridge.Failure failure) {
    String message = failure.message();
    return switch (failure.kind()) {
      case INVALID_INPUT -> new InvalidInputException(message);
      case SCHEMA_MISMATCH -> new SchemaMismatchException(message);
      case DUPLICATE_KEY -> new DuplicateKeyException(message);
      case TABLE_NOT_FOUND -> new TableNotFoundException(message);
      case TABLE_EXISTS -> new TableExistsException(message);
      case VERSION_NOT_FOUND -> new VersionNotFoundException(message);
      case CONFLICT -> new ConflictException(message);
      case CONDITION_FAILED -> new ConditionFailedException(message);
      case COMMIT_UNKNOWN -> new CommitUnknownException(message);
      case SNAPSHOT_EXPIRED -> new SnapshotExpiredException(message);
      case BACKLOG_FULL -> new BacklogFullException(message);
      case CORRUPT -> new CorruptDataException(message);
      case UNSUPPORTED -> new UnsupportedException(message);
      case ACCESS_DENIED -> new PermissionDeniedException(message);
      case STORAGE, OBJECT_MISSING -> new StorageException(message);
      case CLOSED -> new ClosedException(message);
      case INTERRUPTED -> new CallInterruptedException(message);
      case TIMEOUT -> new CallTimeoutException(message);
      case INTERNAL -> new TarnException(message);
    };
  }
}
