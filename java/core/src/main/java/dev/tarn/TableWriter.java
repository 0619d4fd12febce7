package dev.tarn;

import java.util.Collection;

/**
 * Stores one worker's rows, in memory that does not grow with their number. Nobody sees them until
 * {@link Table#commit} is given what {@link #finish} returns. So a task can be retried, or run
 * twice at once: commit one of its results, and {@link Table#cleanup} removes the files of the
 * others.
 */
public final class TableWriter implements AutoCloseable {
  private final Handle handle;

  TableWriter(Handle handle) {
    this.handle = handle;
  }

  /** Adds whole rows. If this fails or is interrupted halfway, the writer can only be closed. */
  public void write(Input rows) {
    rows.send(given -> handle.call(Bridge.stageRows(given)));
  }

  public void write(Collection<Row> rows) {
    write(Input.rows(rows));
  }

  /**
   * Has the commit delete rows, by the ids that {@link Scan#withRowIds} gave. It throws {@link
   * ConflictException} if another writer has changed one of them since.
   */
  public void delete(long... rowIds) {
    handle.call(Bridge.stageDeletes(Arguments.noneNegative(rowIds, "a row's id")));
  }

  /**
   * Stores what is left.
   *
   * @throws DuplicateKeyException if this writer was given a key twice
   */
  public StagedWrite finish() {
    return new StagedWrite(handle.call(Bridge.finishWriter()));
  }

  /** Deletes the writer's files, unless it was finished. */
  @Override
  public void close() {
    handle.closeAfter(Bridge.giveUpWriter());
  }
}
