package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.row;
import static dev.tarn.Samples.rows;
import static dev.tarn.testing.Fields.LONG;
import static dev.tarn.testing.Fields.STRING;
import static dev.tarn.testing.Fields.field;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ChangeTest extends OnS3 {
  private static List<Long> counts(Changes changes) {
    return List.of(changes.inserted(), changes.updated(), changes.deleted());
  }

  private static Row withN(long id, long n) {
    return Row.of(Map.of("id", id(id), "n", n));
  }

  @Test
  void aColumnThatARowLeavesOutKeepsItsValueAndANullClearsIt() {
    Table table = createElsewhere(2);
    table.ingest(rows(2, 3));
    Row cleared = Row.builder().set("id", id(2)).set("image", null).build();

    assertThat(counts(table.upsert(List.of(withN(0, 10), cleared, withN(3, 30), row(4)))))
        .containsExactly(2L, 2L, 0L);

    Table reader = open();
    assertThat(reader.get(id(0)).orElseThrow().getLong("n")).isEqualTo(10);
    assertThat(reader.getBlob(id(0), "image")).hasValue(row(0).getBytes("image"));
    assertThat(reader.get(id(2)).orElseThrow().getLong("n")).isEqualTo(2);
    assertThat(reader.count("image IS NULL")).isEqualTo(2);
    assertThatThrownBy(() -> table.upsert(List.of(withN(1, 0), row(1))))
        .isInstanceOf(DuplicateKeyException.class)
        .hasMessageContaining("row-1");
    assertThatThrownBy(() -> table.upsert(List.of(Row.of(Map.of("n", 1)))))
        .hasMessageContaining("lacks column \"id\"");
    assertThatThrownBy(() -> table.upsert(List.of(Row.of(Map.of("imag", 1)))))
        .hasMessageContaining("did you mean \"image\"?");
    assertThat(table.upsert(List.of()).version()).isEqualTo(reader.version());
  }

  @Test
  void eachClauseOfAMergeInsertTakesItsOwnRows() {
    Table table = createElsewhere(6);
    MergeInsert merge =
        table.mergeInsert(Input.rows(List.of(withN(0, 9), withN(1, 0), withN(9, 9))));

    assertThatThrownBy(merge::run).hasMessageContaining("needs a clause");
    assertThatThrownBy(merge.whenMatchedFail()::run).isInstanceOf(DuplicateKeyException.class);
    assertThatThrownBy(merge.whenMatchedUpdateIf("n > 0")::run).hasMessageContaining("source.NAME");
    assertThat(counts(merge.whenMatchedUpdateIf("source.n > target.n AND source.n < ?", 10).run()))
        .containsExactly(0L, 1L, 0L);
    assertThat(counts(merge.whenNotMatchedInsert().whenAbsentDeleteIf("n > ?", 3).run()))
        .containsExactly(1L, 0L, 2L);
    assertThat(table.scan().rows())
        .map(row -> row.getLong("n"))
        .containsExactly(1L, 2L, 3L, 9L, 9L);
    assertThat(counts(merge.whenMatchedDelete().whenAbsentDelete().run()))
        .containsExactly(0L, 0L, 5L);
    assertThat(table.files()).isEmpty();
  }

  @Test
  void aHitInTheBaseFollowsUpdatesAndDeletesAndADeletedKeyCanBeIngestedAgain() {
    Table other = createElsewhere(3);
    Table table = session.open(uri, options().freshness(Freshness.STRICT));
    assertThat(table.get(id(1))).hasValue(row(1));

    other.update().set("image", new byte[] {7}).compute("n", "n * ?", 2.5).where("n >= ?", 1).run();
    assertThat(table.get(id(1)).orElseThrow().getLong("n")).isEqualTo(3);
    assertThat(table.openBlob(id(2), "image").orElseThrow().size()).isEqualTo(1);
    assertThat(other.delete("n = ?", 3).deleted()).isEqualTo(1);
    assertThat(table.get(id(1))).isEmpty();
    assertThat(table.search("vector", new float[] {1, 1}).rows()).hasSize(2);
    other.ingest(rows(1, 2));
    assertThat(table.get(id(1))).hasValue(row(1));
  }

  @Test
  void changesOfColumnsMergeTheWalRewriteNoRowsAndReachOtherProcesses() {
    Table other = createElsewhere(1);
    Table table = open();
    other.ingest(rows(1, 2));
    table.renameColumn("n", "number");
    assertThat(table.count(Source.WAL)).isZero();

    var traffic =
        front.measure(
            () -> {
              table.dropColumns("image", "vector");
              table.addColumns(field("n", STRING));
              table.renameColumn("id", "key");
            });
    other.ingest(List.of(Row.of(Map.of("key", id(2), "n", "two"))));

    assertThat(traffic.requests("/data/")).isZero();
    assertThat(table.scan().rows())
        .map(Row::toMap)
        .map(Object::toString)
        .containsExactlyInAnyOrder(
            "{key=row-0, number=0, n=null}",
            "{key=row-1, number=1, n=null}",
            "{key=row-2, number=null, n=two}");
    assertThat(session.open(uri, options().atVersion(1)).get(id(0))).hasValue(row(0));
    assertThatThrownBy(() -> table.dropColumns("key")).hasMessageContaining("is the key");
    assertThatThrownBy(() -> table.renameColumn("n", "number")).hasMessageContaining("two columns");
    assertThatThrownBy(() -> table.addColumns(Field.notNullable("m", LONG)))
        .hasMessageContaining("nullable");
  }

  @Test
  void historyIsListedOpenedTaggedAndCleanedUp() {
    Table table = createElsewhere(3);
    table.deleteKeys(List.of(id(0), id(9)));
    table.createTag("release", 1);
    List<VersionInfo> versions = table.versions();

    assertThat(versions)
        .map(version -> version.operation() + version.baseRows())
        .containsExactly("tag2", "delete2", "create3");
    assertThat(
            session.open(uri, options().asOf(versions.get(1).committedAt().minusNanos(1))).count())
        .isEqualTo(3);
    assertThat(table.maintain().compaction().rowsPurged()).isEqualTo(1);
    assertThat(table.cleanup().bytes()).isZero();
    assertThat(table.cleanupDryRun(Duration.ZERO).versions()).isEqualTo(3);
    assertThat(table.cleanup(Duration.ZERO).files()).isZero();
    Table tagged = session.open(uri, options().atTag("release"));
    assertThat(tagged.verify().baseRows()).isEqualTo(3);

    table.moveTag("release");
    assertThat(table.tags()).containsExactly(Map.entry("release", 5L));
    table.deleteTag("release");
    assertThat(table.cleanup(Duration.ZERO).files()).isEqualTo(4);
    assertThatThrownBy(() -> tagged.scan().rows().toList())
        .isInstanceOf(SnapshotExpiredException.class);
    assertThatThrownBy(() -> table.deleteTag("release"))
        .isInstanceOf(VersionNotFoundException.class);
    assertThat(open().verify().isSound()).isTrue();
  }

  @Test
  void afterACompactionOtherProgramsReadJustTheTablesRowsAndColumns(@TempDir Path folder)
      throws SQLException {
    Table table = Samples.create(session, folder.toString(), Map.of(), 5000);
    table.append(rows(5000, 5010));
    table.delete("n < 1000 OR n = 5005");
    table.renameColumn("n", "number");
    table.dropColumns("image");
    assertThat(table.files()).map(DataFile::deletedRows).containsExactly(1000L, 1L);

    table.compact();

    String files =
        table.files().stream().map(file -> "'" + file.uri() + "'").collect(Collectors.joining(","));
    try (var duckDb = DriverManager.getConnection("jdbc:duckdb:");
        var statement = duckDb.createStatement();
        var result =
            statement.executeQuery(
                "select *, count(*) over () as c from read_parquet(["
                    + files
                    + "]) order by number")) {
      assertThat(result.next()).isTrue();
      assertThat(List.of(result.getLong("number"), result.getLong("c")))
          .containsExactly(1000L, 4009L);
      assertThat(result.getMetaData().getColumnCount()).isEqualTo(4);
    }
  }

  @Test
  void aKeyInAFilterOpensOneOfManyFragments() {
    Table other = createElsewhere(0);
    for (long first = 0; first < 10; first++) {
      other.append(List.of(row(first), row(first + 90)));
    }
    Table table = open();

    var traffic =
        front.measure(
            () ->
                assertThat(table.scan().where("id = ?", id(55 + 40)).rows())
                    .containsExactly(row(95)));

    assertThat(
            traffic.exchanges().stream()
                .map(exchange -> exchange.target())
                .filter(target -> target.contains("/data/"))
                .distinct())
        .hasSize(1);
  }
}
