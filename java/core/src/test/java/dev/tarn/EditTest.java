package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.row;
import static dev.tarn.Samples.rows;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.contentOf;

import dev.tarn.testing.Folders;
import dev.tarn.testing.Threads;
import dev.tarn.testing.Traffic;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The simulation checks the order of edits. These are about the API, and about real stores. */
class EditTest extends OnS3 {
  private static Row number(long key, long n) {
    return Row.of(Map.of("id", id(key), "n", n));
  }

  private static long numberOf(Table table, long key) {
    return table.get(id(key)).orElseThrow().getLong("n");
  }

  @Test
  void aPutInsertsOrSetsTheColumnsThatItHas() {
    Table table = Samples.inMemory(2);

    assertThat(table.put(row(2))).hasToString("version=2, inserted=1, updated=0, deleted=0");
    assertThat(table.put(number(1, 7))).hasToString("version=3, inserted=0, updated=1, deleted=0");
    table.edit().set(id(2), Collections.singletonMap("image", null)).commit();
    assertThat(table.removeAsync(id(0)).join().deleted()).isOne();
    assertThat(table.remove(id(0))).hasToString("version=5, inserted=0, updated=0, deleted=0");

    assertThat(numberOf(table, 1)).isEqualTo(7);
    assertThat(table.getBlob(id(1), "image")).contains(new byte[] {1, 1});
    assertThat(table.getBlob(id(2), "image")).isEmpty();
    assertThat(table.count()).isEqualTo(2);
  }

  @Test
  void everyReadInAnotherProcessSeesAnEdit() {
    Table writer = createElsewhere(300);
    writer.createIndex("vector", IndexOptions.of(IndexType.IVF_FLAT));
    Table table = session.open(uri, options().freshness(Freshness.STRICT));
    writer.edit().put(row(900)).remove(id(299)).commit();

    assertThat(table.get(id(900))).contains(row(900));
    assertThat(table.get(id(299))).isEmpty();
    assertThat(table.openBlob(id(900), "image").orElseThrow().read(1, 1)).containsExactly(1);
    assertThat(table.scan().where("n > 297").rows()).containsExactly(row(298), row(900));
    assertThat(table.take(new long[] {299})).containsExactly(row(900));
    assertThat(table.search("vector", new float[] {700, 1}).limit(2).select("n").rows())
        .extracting(row -> row.getLong("n"))
        .containsExactly(900L, 298L);
    SnapshotRef snapshot = table.snapshot();
    table.createTag("edited");
    table.put(row(901));
    table.copyTo(uri + "-copy");
    table.remove(id(900));

    assertThat(session.open(snapshot, options()).get(id(900))).isPresent();
    assertThat(session.open(uri + "-copy", options()).count("n >= 900")).isEqualTo(2);
    table.cleanup(Duration.ZERO);
    table.restoreTag("edited");
    table.put(row(902));
    assertThat(table.scan().where("n >= 900").rows()).containsExactly(row(900), row(902));
    assertThat(table.verify().problems()).isEmpty();
  }

  @Test
  void anEditIsAllOrNothingAndAFailedConditionNamesItsKey() {
    Table table = Samples.inMemory(3);
    Edit edit = table.edit().remove(id(0)).put(row(5));

    assertThatThrownBy(edit.expect(id(1), "n = ?", 2)::commit)
        .isInstanceOf(ConditionFailedException.class)
        .hasMessageEndingWith(
            "key \"row-1\" has a row that doesn't meet \"n = ?\"; nothing was changed");
    assertThatThrownBy(edit.expectAbsent(id(2))::commit)
        .hasMessageContaining("\"row-2\" has a row already");
    assertThatThrownBy(edit.set(id(9), Map.of("n", 1))::commit)
        .hasMessageContaining("\"row-9\" has no row");
    assertThat(table.scan().rows()).containsExactlyElementsOf(rows(0, 3));

    edit.expectAbsent(id(5)).expect(id(0), "n = 0").set(id(5), Map.of("n", 6)).commit();
    assertThat(table.scan().rows().map(row -> row.getLong("n"))).containsExactly(1L, 2L, 6L);
  }

  @Test
  void aBadEditFailsAloneAndTheOthersShareCommits() {
    createElsewhere(1);
    Table table = open();
    front.setDelay(Duration.ofMillis(100));
    List<CompletableFuture<Changes>> good =
        LongStream.range(1, 200).mapToObj(n -> table.putAsync(row(n))).toList();
    List<CompletableFuture<Changes>> bad =
        List.of(
            table.putAsync(Row.of(Map.of("n", 1))),
            table.putAsync(Row.of(Map.of("id", "a", "n", "text"))),
            table.putAsync(Row.of(Map.of("id", "a", "nn", 1))),
            table.putAsync(Row.of(Map.of("id", "a".repeat(5000)))),
            table.removeAsync(7),
            table.edit().expect(id(0), "n = = 1").commitAsync(),
            table.edit().set(id(0), Map.of("id", "b")).commitAsync(),
            table.edit().set(id(0), Map.of()).commitAsync());

    bad.forEach(
        call -> assertThatThrownBy(call::join).hasCauseInstanceOf(InvalidInputException.class));
    assertThat(good.stream().map(call -> call.join().version()).distinct()).hasSizeLessThan(20);
    assertThat(table.count()).isEqualTo(200);
  }

  @Test
  void anEditActsOnPendingRowsAndAnIngestAfterItIsSeen() {
    Table writer = createElsewhere(1);
    Table table = open();
    writer.ingest(rows(1, 4));

    assertThatThrownBy(table.edit().expectAbsent(id(1))::commit)
        .isInstanceOf(ConditionFailedException.class);
    table.put(number(2, 20));
    table.remove(id(3));
    table.remove(id(0));
    writer.ingest(rows(4, 5));

    assertThat(table.getBlob(id(2), "image")).contains(new byte[] {2, 1});
    assertThat(table.scan().rows().map(row -> row.getLong("n"))).containsExactly(1L, 20L, 4L);
  }

  @Test
  void aWarmEditTakesTwoTrips() {
    createElsewhere(1000);
    Table table = open();
    table.put(number(1, 0));
    table.put(number(1, 1));
    front.setDelay(Duration.ofMillis(100));
    int commit = 1 + server.tripsToCheckVersion();

    for (Runnable edit :
        List.<Runnable>of(
            () -> table.put(row(2000)),
            () -> table.remove(id(5)),
            () -> table.edit().expect(id(1), "n = 1").set(id(1), Map.of("n", 2)).commit())) {
      table.get("none");
      Traffic traffic = front.measure(edit);
      assertThat(traffic.trips()).isEqualTo(commit);
      assertThat(traffic.requests("wal") + traffic.requests(".parquet")).isZero();
    }
  }

  @Test
  void twoProcessesRaiseOneCounterExactly() {
    List<Table> tables = List.of(createElsewhere(1), open());
    Threads.race(
        4,
        thread -> {
          Table table = tables.get(thread % 2);
          for (int raised = 0; raised < 10; ) {
            long n = numberOf(table, 0);
            try {
              table.edit().expect(id(0), "n = ?", n).set(id(0), Map.of("n", n + 1)).commit();
              raised++;
            } catch (ConditionFailedException changed) {
              assertThat(numberOf(table, 0)).isGreaterThan(n);
            }
          }
        });

    assertThat(numberOf(open(), 0)).isEqualTo(40);
  }

  @Test
  void partialUpsertsOfOneKeyAllLand(@TempDir Path folder) {
    Table table = Samples.create(session, folder.toString(), Map.of(), 1);
    Threads.race(
        4, thread -> LongStream.range(0, 25).forEach(n -> table.upsert(List.of(number(0, n)))));

    assertThat(table.version()).isEqualTo(101);
  }

  @Test
  void otherProgramsReadEditedRowsInTheFilesAndARemovedRowIsErased(@TempDir Path folder)
      throws Exception {
    Table table = Samples.create(session, folder.toString(), Map.of(), 0);
    table.put(Row.of(Map.of("id", "secret-key")));
    table.put(row(1));
    table.remove("secret-key");

    try (var duckDb = DriverManager.getConnection("jdbc:duckdb:");
        var query = duckDb.prepareStatement("select string_agg(id) from read_parquet(?)")) {
      query.setString(1, table.files().get(0).uri());
      try (var result = query.executeQuery()) {
        assertThat(result.next()).isTrue();
        assertThat(result.getString(1)).isEqualTo(id(1));
      }
    }
    table.compact();
    table.cleanup(Duration.ZERO);
    assertThat(Folders.files(folder))
        .noneMatch(file -> contentOf(file.toFile(), ISO_8859_1).contains("secret"));
  }

  @Test
  void settingSmallColumnsNeitherReadsNorCopiesBlobs() {
    byte[] image = new byte[3_000_000];
    new Random(0).nextBytes(image);
    List<Row> rows =
        LongStream.range(0, 20).mapToObj(n -> Row.of(Map.of("id", id(n), "image", image))).toList();
    otherSession.create(uri, Input.rows(Samples.SCHEMA, rows), "id", options());
    Table table = open();

    Traffic traffic =
        front.measure(
            () -> {
              table.update().set("n", 1).run();
              table.addColumns(Columns.field("note", "string"));
              table.upsert(
                  LongStream.range(0, 20)
                      .mapToObj(n -> Row.of(Map.of("id", id(n), "note", "seen")))
                      .toList());
              LongStream.range(0, 20).forEach(n -> table.put(number(n, n)));
            });

    assertThat(traffic.sentBytes() + traffic.receivedBytes()).isLessThan(1_000_000);
    assertThat(table.info().sizeBytes() + table.cleanup(Duration.ZERO).bytes())
        .isLessThan(61_000_000);
    assertThat(table.getBlob(id(7), "image")).contains(image);
    assertThat(table.scan().where("n = 19 AND note = 'seen'").rows())
        .singleElement()
        .extracting(row -> row.get("image"))
        .isEqualTo(image);
  }

  @Test
  void aRetentionIsStoredAndIsTheAgeOfACleanupWithoutOne() throws InterruptedException {
    Table table = Samples.inMemory(1);
    table.put(row(1));
    assertThat(table.cleanupDryRun().versions()).isZero();
    for (String refused : List.of("7", "0s", "-1d", "soon")) {
      assertThatThrownBy(() -> table.setProperties(Map.of("retention", refused)))
          .hasMessageContaining("such as 12h or 7d");
    }
    table.setProperties(Map.of("retention", "2 weeks"));
    assertThat(table.properties()).containsEntry("retention", "14d");

    table.setProperties(Map.of("retention", "1s"));
    Thread.sleep(1100);
    assertThat(table.cleanup().versions()).isEqualTo(3);
  }

  @Test
  void aTableForTheFirstReleaseStaysSoWhenItIsEdited() {
    Map<String, String> layout = Map.of("layout", "format-1");
    Table table =
        session.create(
            uri, Input.rows(Samples.SCHEMA, rows(0, 2)), "id", options().properties(layout));
    table.put(number(1, 5));
    table.remove(id(0));

    // It is refused for a table that has used any new feature.
    table.setProperties(layout);
    assertThat(table.scan().rows().map(row -> row.getLong("n"))).containsExactly(5L);
  }

  @Test
  void allWhoRaceToOpenOrCreateGetOneTable() {
    Threads.race(
        6,
        thread ->
            (thread % 2 == 0 ? session : otherSession)
                .openOrCreate(uri, Samples.SCHEMA, "id", options())
                .put(row(thread)));

    assertThat(open().count()).isEqualTo(6);
    assertThatThrownBy(() -> session.openOrCreate(uri, Samples.SCHEMA, "n", options()))
        .isInstanceOf(SchemaMismatchException.class)
        .hasMessageContaining("has the key column id, not n");
  }
}
