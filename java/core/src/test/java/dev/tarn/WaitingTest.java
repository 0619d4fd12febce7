package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.row;
import static dev.tarn.Samples.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tarn.testing.S3Front.Fate;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Interrupts, timeouts and futures. */
class WaitingTest extends OnS3 {
  private final CompletableFuture<Boolean> release = new CompletableFuture<>();

  private void holdRequests(Runnable onArrival) {
    front.setRule(
        (method, target) -> {
          if (!release.isDone()) {
            onArrival.run();
          }
          return release.join() ? Fate.PASS : Fate.REFUSED;
        });
  }

  @Test
  void anInterruptEndsAWaitAndLeavesTheTableUsable() {
    createElsewhere(1);
    Table table = open();
    holdRequests(Thread.currentThread()::interrupt);

    assertThatThrownBy(() -> table.get(id(0))).isInstanceOf(CallInterruptedException.class);

    assertThat(Thread.interrupted()).isTrue();
    release.complete(true);
    assertThat(table.get(id(0))).contains(row(0));
  }

  @Test
  void aTimeoutEndsBlockingAndAsynchronousCalls() {
    createElsewhere(1);
    open();
    Table table =
        session.open(
            uri,
            options()
                .freshness(Freshness.within(Duration.ofHours(1)))
                .timeout(Duration.ofMillis(50)));
    holdRequests(() -> {});

    assertThatThrownBy(() -> table.get(id(0))).isInstanceOf(CallTimeoutException.class);
    assertThatThrownBy(table.getAsync(id(0))::join).hasCauseInstanceOf(CallTimeoutException.class);
    release.complete(true);
  }

  @Test
  void futuresCompleteOnDaemonThreadsAndMayWaitForEachOther() {
    createElsewhere(1);
    Table table = open();
    holdRequests(() -> {});
    var ingests =
        LongStream.range(1, 200)
            .mapToObj(
                n ->
                    table
                        .ingestAsync(rows(n, n + 1))
                        .thenApply(
                            done ->
                                Thread.currentThread().isDaemon()
                                    ? table.getAsync(id(n)).join()
                                    : Optional.<Row>empty()))
            .toList();
    var all = CompletableFuture.allOf(ingests.toArray(CompletableFuture<?>[]::new));
    assertThat(all).isNotDone();
    release.complete(true);

    all.join();
    assertThat(ingests.stream().map(ingest -> ingest.join().orElseThrow()))
        .containsExactlyElementsOf(rows(1, 200));
    assertThat(table.getBlobAsync(id(5), "image").join()).contains(new byte[] {5, 1});
    assertThat(table.lookup().getAllAsync(List.of("none", id(1))).join())
        .containsExactly(Optional.empty(), Optional.of(row(1)));
    assertThat(
            table
                .search("vector", new float[] {9, 1})
                .limit(1)
                .rowsAsync()
                .join()
                .get(0)
                .getLong("n"))
        .isEqualTo(9);
    assertThatThrownBy(table.getAsync(5)::join).hasCauseInstanceOf(InvalidInputException.class);
  }
}
