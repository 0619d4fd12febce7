package dev.tarn.cli;

import dev.tarn.BacklogFullException;
import dev.tarn.CallInterruptedException;
import dev.tarn.CallTimeoutException;
import dev.tarn.ClosedException;
import dev.tarn.CommitUnknownException;
import dev.tarn.ConditionFailedException;
import dev.tarn.ConflictException;
import dev.tarn.CorruptDataException;
import dev.tarn.InvalidInputException;
import dev.tarn.PermissionDeniedException;
import dev.tarn.SnapshotExpiredException;
import dev.tarn.StorageException;
import dev.tarn.TableExistsException;
import dev.tarn.TableNotFoundException;
import dev.tarn.UnsupportedException;
import dev.tarn.VersionNotFoundException;
import java.io.IOException;

/** Scripts rely on these numbers. */
enum ExitCode {
  DONE(0, "done"),
  KEY_MISSING(1, "a key was not found"),
  BAD_INPUT(2, "bad arguments or input"),
  NOT_FOUND(3, "no such table, version or tag"),
  CONFLICT(4, "the table exists, or another writer is in the way"),
  STORAGE(5, "the store or a file failed"),
  DENIED(6, "access was denied"),
  CORRUPT(7, "the table is damaged"),
  UNKNOWN_OUTCOME(8, "a write may or may not have landed"),
  UNSUPPORTED(9, "the store, the platform or this release can't do it"),
  CONDITION_FAILED(10, "a row was not as --if or --if-absent expects"),
  BUG(70, "a fault in Tarn, or too little memory"),
  INTERRUPTED(130, "stopped by Ctrl-C"),
  PIPE_CLOSED(141, "the output's reader has gone");

  final int number;
  final String meaning;

  ExitCode(int number, String meaning) {
    this.number = number;
    this.meaning = meaning;
  }

  static ExitCode of(Throwable failure) {
    if (failure instanceof InvalidInputException) {
      return BAD_INPUT;
    } else if (failure instanceof TableNotFoundException
        || failure instanceof VersionNotFoundException
        || failure instanceof SnapshotExpiredException) {
      return NOT_FOUND;
    } else if (failure instanceof TableExistsException
        || failure instanceof ConflictException
        || failure instanceof BacklogFullException) {
      return CONFLICT;
    } else if (failure instanceof ConditionFailedException) {
      return CONDITION_FAILED;
    } else if (failure instanceof StorageException || failure instanceof IOException) {
      return "Broken pipe".equals(failure.getMessage()) ? PIPE_CLOSED : STORAGE;
    } else if (failure instanceof PermissionDeniedException) {
      return DENIED;
    } else if (failure instanceof CorruptDataException) {
      return CORRUPT;
    } else if (failure instanceof CommitUnknownException
        || failure instanceof CallTimeoutException) {
      return UNKNOWN_OUTCOME;
    } else if (failure instanceof CallInterruptedException
        || failure instanceof InterruptedException
        || failure instanceof ClosedException) {
      return INTERRUPTED;
    }
    return failure instanceof UnsupportedException ? UNSUPPORTED : BUG;
  }
}
