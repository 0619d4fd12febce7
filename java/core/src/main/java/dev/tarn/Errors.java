package dev.tarn.internal;

import dev.tarn.BacklogFullException;
import dev.tarn.CallInterruptedException;
import dev.tarn.CallTimeoutException;
import dev.tarn.ClosedException;
import dev.tarn.CommitUnknownException;
import dev.tarn.ConflictException;
import dev.tarn.CorruptDataException;
import dev.tarn.DuplicateKeyException;
import dev.tarn.InvalidInputException;
import dev.tarn.PermissionDeniedException;
import dev.tarn.SchemaMismatchException;
import dev.tarn.SnapshotExpiredException;
import dev.tarn.StorageException;
import dev.tarn.TableExistsException;
import dev.tarn.TableNotFoundException;
import dev.tarn.TarnException;
import dev.tarn.UnsupportedException;
import dev.tarn.VersionNotFoundException;

/** Gives each kind of native error its exception. */
final class Errors {
  private Errors() {}

  static TarnException exception(String kind, String message) {
    return switch (kind) {
      case "InvalidInput" -> new InvalidInputException(message);
      case "SchemaMismatch" -> new SchemaMismatchException(message);
      case "DuplicateKey" -> new DuplicateKeyException(message);
      case "TableNotFound" -> new TableNotFoundException(message);
      case "TableExists" -> new TableExistsException(message);
      case "VersionNotFound" -> new VersionNotFoundException(message);
      case "Conflict" -> new ConflictException(message);
      case "CommitUnknown" -> new CommitUnknownException(message);
      case "SnapshotExpired" -> new SnapshotExpiredException(message);
      case "BacklogFull" -> new BacklogFullException(message);
      case "Corrupt" -> new CorruptDataException(message);
      case "Unsupported" -> new UnsupportedException(message);
      case "AccessDenied" -> new PermissionDeniedException(message);
      case "Storage", "ObjectMissing" -> new StorageException(message);
      case "Closed" -> new ClosedException(message);
      case "Interrupted" -> new CallInterruptedException(message);
      case "Timeout" -> new CallTimeoutException(message);
      default -> new TarnException(message);
    };
  }
}
