package dev.tarn;

import static dev.tarn.Samples.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tarn.testing.S3Front.Fate;
import dev.tarn.testing.Threads;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CommitTest extends OnS3 {
  private void failFirstPut(String folder, Fate fate) {
    AtomicBoolean hasFailed = new AtomicBoolean();
    front.setRule(
        (method, target) ->
            method.equals("PUT") && target.contains(folder) && !hasFailed.getAndSet(true)
                ? fate
                : Fate.PASS);
  }

  @ParameterizedTest
  @EnumSource(
      names = {"DENIED", "NO_ROUTE"},
      mode = EnumSource.Mode.EXCLUDE)
  void anAppendLandsOnceWhateverBecomesOfItsFirstManifest(Fate fate) {
    Table other = createElsewhere(1);
    failFirstPut("/versions/", fate);

    assertThat(open().append(rows(1, 3)).version()).isEqualTo(2);

    assertThat(other.scan().rows()).containsExactlyElementsOf(rows(0, 3));
    assertThat(other.version()).isEqualTo(2);
  }

  @Test
  void anOutcomeThatCannotBeLearntIsUnknownAndDeletesNothing() {
    Table other = createElsewhere(1);
    Table table = open();
    front.setRule(
        (method, target) -> target.endsWith("/97.manifest") ? Fate.DONE_BUT_REFUSED : Fate.PASS);

    assertThatThrownBy(() -> table.append(rows(1, 3)))
        .isInstanceOf(CommitUnknownException.class)
        .hasMessageContaining("version 2");

    assertThat(other.scan().rows()).containsExactlyElementsOf(rows(0, 3));
  }

  @Test
  void aFailedWriteRemovesItsFilesAndChangesNothing() {
    Table other = createElsewhere(1);
    Table table = open();
    failFirstPut("/keys/", Fate.REFUSED);

    var traffic =
        front.measure(
            () ->
                assertThatThrownBy(() -> table.append(rows(1, 3)))
                    .isInstanceOf(StorageException.class));

    assertThat(traffic.requests("delete")).isEqualTo(2);
    assertThat(other.count()).isEqualTo(1);
  }

  @ParameterizedTest
  @EnumSource(names = {"REFUSED", "DONE_BUT_REFUSED"})
  void aFailedGenerationHidesNoLaterOne(Fate fate) {
    Table other = createElsewhere(0);
    Table table = open();
    table.ingest(rows(0, 1));
    failFirstPut("/wal/", fate);

    assertThatThrownBy(() -> table.ingest(rows(1, 2))).isInstanceOf(StorageException.class);
    other.mergeWal();
    table.ingest(rows(2, 3));
    table.ingest(rows(1, 2));

    assertThat(other.scan().rows()).containsExactlyInAnyOrderElementsOf(rows(0, 3));
  }

  @Test
  void ofWritersThatRaceForOneKeyOneWinsAndAllOtherRowsLand() {
    assumeTrue(server.hasAtomicCreate(), "this S3 server has no atomic create");
    Table other = createElsewhere(0);
    AtomicInteger refusals = new AtomicInteger();

    Threads.race(
        6,
        writer -> {
          try (Session own = Samples.newSession()) {
            Table table = own.open(uri, server.options());
            try {
              table.append(rows(6, 7));
            } catch (DuplicateKeyException lost) {
              refusals.incrementAndGet();
            }
            table.append(rows(writer, writer + 1));
          }
        });

    assertThat(refusals).hasValue(5);
    assertThat(other.scan().rows()).containsExactlyInAnyOrderElementsOf(rows(0, 7));
  }

  @Test
  void ofRacingCreatorsOneWins() {
    assumeTrue(server.hasAtomicCreate(), "this S3 server has no atomic create");
    AtomicInteger winnersRows = new AtomicInteger();

    Threads.race(
        6,
        creator -> {
          try (Session own = Samples.newSession()) {
            Samples.create(own, uri, server.options(), 1 << creator);
            winnersRows.addAndGet(1 << creator);
          } catch (TableExistsException lost) {
            assertThat(lost).hasMessageStartingWith(uri);
          }
        });

    assertThat(open().count()).isEqualTo(winnersRows.get());
  }

  @Test
  void aCopyThatFailsHalfwayNeverOpensAndCanBeMadeAgain() {
    createElsewhere(50).createIndex("vector", IndexOptions.of(IndexType.IVF_RQ));
    Table table = open();
    table.createTag("baseline");
    table.ingest(rows(50, 51));
    String copy = uri + "-copy";
    failFirstPut("/indexes/", Fate.REFUSED);

    assertThatThrownBy(() -> table.copyTo(copy)).isInstanceOf(StorageException.class);
    assertThatThrownBy(() -> session.open(copy, options()))
        .isInstanceOf(TableNotFoundException.class);
    var traffic = front.measure(() -> table.copyTo(copy));

    assertThat(traffic.exchanges())
        .filteredOn(exchange -> exchange.target().endsWith(".parquet"))
        .singleElement()
        .matches(put -> put.sentBytes() == 0);
    Table copied = session.open(copy, options());
    assertThat(copied.search("vector", new float[] {50, 1}).limit(2).rows())
        .extracting(row -> row.getLong("n"))
        .containsExactly(50L, 49L);
    copied.restoreTag("baseline");
    assertThat(copied.count()).isEqualTo(50);
    assertThat(copied.info().indexes()).hasSize(1);
    assertThat(table.count()).isEqualTo(51);
  }
}
