package dev.tarn;

import static dev.tarn.Samples.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tarn.testing.S3Front.Fate;
import dev.tarn.testing.Threads;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class IndexTest extends OnS3 {
  private static final IndexOptions RQ = IndexOptions.of(IndexType.IVF_RQ);

  private static List<List<Long>> nearest(Search search) {
    return search.limit(1).refine(20).batch().stream()
        .map(rows -> rows.stream().map(row -> row.getLong("n")).toList())
        .toList();
  }

  private static <T> T sentAway(T value, Class<T> type) throws Exception {
    var bytes = new ByteArrayOutputStream();
    try (var output = new ObjectOutputStream(bytes)) {
      output.writeObject(value);
    }
    return type.cast(
        new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject());
  }

  @Test
  void threadsBuildEveryTypeAtOnceUnderTheSmallestBudget() {
    try (Session small = Session.builder().memoryBudgetBytes(16 << 20).cpuThreads(1).build()) {
      Threads.race(
          IndexType.values().length,
          number -> {
            IndexType type = List.of(IndexType.values()).get(number);
            Table table = Samples.create(small, "memory://" + number, Map.of(), 2000);
            table.createIndex("vector", IndexOptions.of(type));
            table.append(rows(2000, 2100));
            table.optimizeIndex("vector");

            assertThat(table.info().indexes())
                .singleElement()
                .matches(index -> index.rows() == 2100 && index.type() == type);
            assertThat(
                    nearest(
                        table.search("vector", List.of(new float[] {5, 1}, new float[] {2050, 1}))))
                .containsExactly(List.of(5L), List.of(2050L));
          });
    }
  }

  @Test
  void theStepsOfABuildRunInOtherSessions() throws Exception {
    Table table = createElsewhere(100);
    table.append(rows(100, 200));
    IndexModel model =
        sentAway(
            table.trainIndex(
                "vector", RQ.centroids(List.of(new float[] {50, 1}, new float[] {150, 1}))),
            IndexModel.class);
    table.append(rows(200, 210));

    Table executor = session.open(table.snapshot(), options());
    table.commitIndex(
        model,
        List.of(
            sentAway(executor.buildIndexSegment(model, 1, 2), IndexSegment.class),
            executor.buildIndexSegment(model, 0, 2)));

    assertThat(table.info().indexes())
        .singleElement()
        .matches(index -> index.rows() == 200 && index.partitions() == 2);
    assertThat(
            nearest(
                table
                    .search(
                        "vector",
                        List.of(new float[] {7, 1}, new float[] {170, 1}, new float[] {205, 1}))
                    .where("n <> 7 AND n <> 6")))
        .containsExactly(List.of(8L), List.of(170L), List.of(205L));
  }

  @Test
  void aColumnKeepsItsMetricThroughAnOverwriteAndMaintainBuildsItsIndexAgain() {
    Table table = Samples.inMemory(50);
    // Row 2 is the nearest by L2, and row 20 points the same way.
    Search search = table.search("vector", List.of(new float[] {2, 0.1f}));
    table.setMetric("vector", Metric.COSINE);
    assertThat(nearest(search)).containsExactly(List.of(20L));
    table.createIndex("vector", RQ.bits(7).partitions(3));

    table.overwrite(rows(0, 50));
    assertThat(nearest(search)).containsExactly(List.of(20L));
    assertThat(table.info().metrics()).isEqualTo(Map.of("vector", Metric.COSINE));
    assertThat(table.info().missingIndexes()).containsExactly("vector");
    assertThat(table.schema()).isEqualTo(Samples.inMemory(1).schema());

    assertThat(table.maintain().indexesOptimized()).containsExactly("vector");
    assertThat(table.info().missingIndexes()).isEmpty();
    assertThat(table.info().indexes())
        .singleElement()
        .returns(Metric.COSINE, IndexInfo::metric)
        .returns(7, IndexInfo::bits)
        .returns(3, IndexInfo::partitions);
  }

  @Test
  void closingABuildCancelsItAndWakesItsWaiter() {
    Table other = createElsewhere(100);
    var hasArrived = new CompletableFuture<Boolean>();
    var release = new CompletableFuture<Fate>();
    front.setRule(
        (method, target) ->
            target.contains(".parquet") && hasArrived.complete(true) ? release.join() : Fate.PASS);
    IndexBuild build = open().startIndex("vector", RQ);
    var waiter = CompletableFuture.supplyAsync(build::await);
    hasArrived.join();

    assertThat(build.progress()).isEqualTo(new IndexBuild.Progress(IndexBuild.Stage.TRAINING, 0));
    build.close();

    assertThatThrownBy(waiter::join).hasCauseInstanceOf(ClosedException.class);
    release.complete(Fate.PASS);
    assertThat(open().createIndex("vector", RQ.bits(3))).isEqualTo(2);
    assertThat(other.info().indexes()).singleElement().matches(index -> index.bits() == 3);
  }
}
