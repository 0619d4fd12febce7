package dev.tarn;

import dev.tarn.internal.Handle;
import dev.tarn.internal.Native;
import dev.tarn.internal.WireWriter;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Joins source rows with a table on its key, like SQL's {@code MERGE}. A row that no clause is
 * given for stays as it is, or stays out. Each method returns a changed copy, and replaces an
 * earlier clause for the same rows.
 *
 * <pre>{@code
 * table.mergeInsert(rows)
 *     .whenMatchedUpdateIf("source.seen > target.seen")
 *     .whenNotMatchedInsert()
 *     .run();
 * }</pre>
 *
 * <p>The source needs the key, and may leave out other columns, as may each plain {@link Row}.
 * Those keep their value in an updated row, and are null in an inserted one.
 */
public final class MergeInsert {
  private enum WhenMatched {
    KEEP,
    UPDATE,
    DELETE,
    FAIL
  }

  private final Handle table;
  private final Input source;
  private WhenMatched whenMatched = WhenMatched.KEEP;
  private @Nullable Sql condition;
  private boolean inserts;
  private boolean deletesAbsent;
  private @Nullable Sql absentFilter;

  MergeInsert(Handle table, Input source) {
    this.table = table;
    this.source = source;
  }

  public MergeInsert whenMatchedUpdate() {
    return whenMatched(WhenMatched.UPDATE, null);
  }

  /**
   * Updates the rows for which a {@linkplain Scan#where filter} is true, in which each column is
   * {@code source.NAME} or {@code target.NAME}.
   */
  public MergeInsert whenMatchedUpdateIf(String condition, @Nullable Object... parameters) {
    return whenMatched(WhenMatched.UPDATE, Sql.of(condition, parameters));
  }

  public MergeInsert whenMatchedDelete() {
    return whenMatched(WhenMatched.DELETE, null);
  }

  /** Makes a match throw {@link DuplicateKeyException}. */
  public MergeInsert whenMatchedFail() {
    return whenMatched(WhenMatched.FAIL, null);
  }

  public MergeInsert whenNotMatchedInsert() {
    return with(copy -> copy.inserts = true);
  }

  /** Deletes the table's rows whose keys the source lacks. */
  public MergeInsert whenAbsentDelete() {
    return whenAbsentDelete(null);
  }

  /** Like {@link #whenAbsentDelete()}, for those that pass a {@linkplain Scan#where filter}. */
  public MergeInsert whenAbsentDeleteIf(String filter, @Nullable Object... parameters) {
    return whenAbsentDelete(Sql.of(filter, parameters));
  }

  /**
   * Runs the transaction. It streams, so the source may be far larger than memory.
   *
   * @throws DuplicateKeyException if the source repeats a key
   * @throws ConflictException if another writer changed or added one of the rows meanwhile. A plain
   *     {@linkplain Table#upsert(Input) upsert} goes ahead instead.
   */
  public Changes run() {
    if (whenMatched == WhenMatched.KEEP && !inserts && !deletesAbsent) {
      throw new InvalidInputException("a merge-insert needs a clause, such as whenMatchedUpdate()");
    }
    WireWriter request =
        Arguments.writeName(new WireWriter(), whenMatched).optional(condition, Sql::write);
    request.flag(inserts).flag(deletesAbsent).optional(absentFilter, Sql::write);
    return new Changes(source.send(request, whole -> table.call(Native::mergeInsert, whole)));
  }

  private MergeInsert whenMatched(WhenMatched action, @Nullable Sql onlyIf) {
    return with(copy -> copy.whenMatched = action).with(copy -> copy.condition = onlyIf);
  }

  private MergeInsert whenAbsentDelete(@Nullable Sql onlyIf) {
    return with(copy -> copy.deletesAbsent = true).with(copy -> copy.absentFilter = onlyIf);
  }

  private MergeInsert with(Consumer<MergeInsert> change) {
    MergeInsert copy = new MergeInsert(table, source);
    copy.whenMatched = whenMatched;
    copy.condition = condition;
    copy.inserts = inserts;
    copy.deletesAbsent = deletesAbsent;
    copy.absentFilter = absentFilter;
    change.accept(copy);
    return copy;
  }
}
