package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.row;
import static dev.tarn.Samples.rows;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.testing.S3Front.Fate;
import dev.tarn.testing.Threads;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class FreshnessTest extends OnS3 {
  @Test
  void whatAnotherProcessHasAcknowledgedIsSeenAtOnceThoughChecksAreShared() {
    Table writer = createElsewhere(0);
    Table reader = open();
    front.setDelay(Duration.ofMillis(3));

    Threads.race(
        8,
        thread -> {
          for (long n = thread; n < 48; n += 8) {
            if (n % 3 == 0) {
              long version = writer.append(rows(n, n + 1)).version();
              assertThat(open().version()).isGreaterThanOrEqualTo(version);
            } else {
              writer.ingest(rows(n, n + 1));
            }
            assertThat(reader.get(id(n))).contains(row(n));
          }
        });
  }

  @Test
  void aStrictHitSeesAnOverwriteAndADefaultOneSoonDoes() {
    Table writer = createElsewhere(1);
    Table lagging = open();
    try (Session third = Samples.newSession()) {
      Table strict = third.open(uri, options().freshness(Freshness.STRICT));
      assertThat(strict.get(id(0))).isEqualTo(lagging.get(id(0)));

      writer.overwrite(Input.rows(List.of(Row.of(Map.of("id", id(0), "n", 99)))));

      assertThat(strict.get(id(0)).orElseThrow().getLong("n")).isEqualTo(99);
    }
    while (lagging.get(id(0)).orElseThrow().getLong("n") != 99) {
      LockSupport.parkNanos(10_000_000);
    }
  }

  @Test
  void aMergeBetweenAListingAndItsManifestNeitherHidesNorDoublesARow() {
    Table other = createElsewhere(1);
    other.ingest(rows(1, 3));
    Table table = open();
    AtomicBoolean hasMerged = new AtomicBoolean();
    front.setRule(
        (method, target) -> {
          if (target.contains("versions") && !hasMerged.getAndSet(true)) {
            other.mergeWal();
          }
          return Fate.PASS;
        });

    assertThat(table.scan().rows()).containsExactlyElementsOf(rows(0, 3));
    assertThat(table.version()).isEqualTo(2);
  }

  @Test
  void ingestedRowsAreMergedInTheBackgroundWhereTheHandleAsksForIt() {
    Table other = createElsewhere(0);
    session.open(uri, options().autoMerge(true)).ingest(rows(0, 5));

    while (other.count(Source.BASE) < 5) {
      LockSupport.parkNanos(50_000_000);
    }
    assertThat(other.count(Source.WAL)).isZero();
  }
}
