package dev.tarn;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Writes that were prepared for a table which another process has changed since. */
class StaleWriteTest {
  private static final TableOptions OPTIONS = TableOptions.of(Map.of("fsync", "false"));

  @TempDir Path folder;

  private Table create(@Nullable String key) {
    Input rows = Input.rows(Columns.schema("id int64, a string, b string"), List.of(row(1)));
    return Samples.newSession().create(folder.toString(), rows, key, OPTIONS);
  }

  private Table openElsewhere() {
    return Samples.newSession().open(folder.toString(), OPTIONS);
  }

  private static Row row(long id) {
    return Row.of(Map.of("id", id, "a", "a" + id, "b", "b" + id));
  }

  private static StagedWrite stage(Table table, Row row, long... deleted) {
    try (TableWriter writer = table.writer()) {
      writer.write(List.of(row));
      writer.delete(deleted);
      return writer.finish();
    }
  }

  /** Each gives the name {@code a} to another column. */
  static Stream<Consumer<Table>> changesOfNames() {
    return Stream.of(
        table -> {
          table.renameColumn("a", "c");
          table.renameColumn("b", "a");
          table.renameColumn("c", "b");
        },
        table -> {
          table.dropColumns("a");
          table.addColumns(Columns.field("a", "string"));
        });
  }

  @ParameterizedTest
  @MethodSource("changesOfNames")
  void valuesLandUnderTheNamesThatTheyWereGivenOrNotAtAll(Consumer<Table> change) {
    Table table = create("id");
    StagedWrite before = stage(table, row(2));
    Table staging = openElsewhere();
    Table ingesting = openElsewhere();

    change.accept(table);
    ingesting.ingest(List.of(row(3)));
    staging.commit(List.of(stage(staging, row(4)))).append();

    assertThatThrownBy(table.commit(List.of(before))::append)
        .isInstanceOf(ConflictException.class)
        .hasMessageContaining("named another column");
    assertThat(table.scan().select("id", "a", "b").where("id > 1").rows().map(Row::toMap))
        .containsExactly(row(3).toMap(), row(4).toMap());
  }

  @Test
  void aStagedValueFollowsAColumnThatIsOnlyRenamed() {
    Table table = create("id");
    StagedWrite write = stage(table, row(2));
    table.renameColumn("a", "c");

    table.commit(List.of(write)).append();

    assertThat(table.get(2).orElseThrow().getString("c")).isEqualTo("a2");
  }

  @Test
  void aStagedWriteIsRefusedTheSecondTimeAfterACompactionAndAnotherIsNot() {
    Table table = create(null);
    StagedWrite write = stage(table, row(2));
    StagedWrite waiting = stage(table, row(4));
    table.commit(List.of(write)).append();
    table.append(List.of(row(3)));
    assertThat(table.compact().fragmentsRemoved()).isEqualTo(3);

    assertThatThrownBy(openElsewhere().commit(List.of(write))::append)
        .isInstanceOf(InvalidInputException.class)
        .hasMessageContaining("has been committed");
    table.commit(List.of(waiting)).append();
    assertThat(table.scan().rows().map(row -> row.getLong("id"))).containsExactly(1L, 2L, 3L, 4L);
  }

  @Test
  void aWriteThatWasStagedBeforeARestoreIsRefused() {
    Table table = create("id");
    table.dropColumns("b");
    long rowId = table.scan().withRowIds().rows().findFirst().orElseThrow().getLong(Scan.ROW_ID);
    StagedWrite update = stage(table, Row.of(Map.of("id", 1, "a", "new")), rowId);
    table.restoreVersion(1);

    assertThatThrownBy(table.commit(List.of(update))::append)
        .isInstanceOf(ConflictException.class)
        .hasMessageContaining("restored");
    assertThat(table.get(1).orElseThrow().getString("b")).isEqualTo("b1");
    assertThat(table.commit(List.of(stage(table, row(2)))).append().inserted()).isOne();
  }

  @Test
  void aChangeOfColumnsMergesWhatIsPending() {
    Table table = create("id");
    List<Runnable> changes =
        List.of(
            () -> table.addColumns(Columns.field("c", "string")),
            () -> table.renameColumn("c", "d"),
            () -> table.dropColumns("d"));
    for (Runnable change : changes) {
      table.ingest(List.of(row(table.count() + 1)));
      change.run();
      assertThat(table.count(Source.WAL)).isZero();
    }
    assertThat(table.count(Source.BASE)).isEqualTo(4);
  }
}
