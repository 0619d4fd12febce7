package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.testing.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The default options against faults of real lengths. {@link OutageTest} and {@link SlowLinkTest}
 * hold the same at a smaller scale, in every check.
 */
@Tag("slow")
class BadDayTest extends OnS3 {
  private static final Duration SPELL = Duration.ofSeconds(60);

  @Test
  void readsAndWritesRideOutAMinuteOf503() {
    Table other = createElsewhere(10);
    Table table = open();
    front.throttleFor(SPELL);
    readAndWriteAtOnce(table);
    assertThat(other.count()).isEqualTo(12);
  }

  @Test
  void readsAndWritesRideOutAMinuteOfRefusedConnections() throws IOException {
    Table other = createElsewhere(10);
    Table table = open();
    var unused = front.refuseConnectionsFor(SPELL);
    readAndWriteAtOnce(table);
    assertThat(other.count()).isEqualTo(12);
  }

  @Test
  void sixtyFourMebibytesGoUpOverFiveMegabitsASecond() {
    Table other = createElsewhere(0);
    Row large = withBlob(64 << 20);
    front.setBitsPerSecond(5_000_000);
    open().append(List.of(large));
    assertThat(other.getBlob(id(0), "image").orElseThrow()).isEqualTo(large.get("image"));
  }

  @Test
  void aCopyMayTakeMinutes() {
    createElsewhere(5);
    front.setCopyTime(Duration.ofSeconds(150));
    open().copyTo(uri + "-copy");
    assertThat(session.open(uri + "-copy", options()).count()).isEqualTo(5);
  }

  private void readAndWriteAtOnce(Table table) {
    Threads.race(
        3,
        thread -> {
          switch (thread) {
            case 0 -> assertThat(table.get(id(5))).hasValue(row(5));
            case 1 -> table.ingest(List.of(row(10)));
            default -> table.append(List.of(row(11)));
          }
        });
    assertThat(session.stats().counters().get("store.http.failures")).isGreaterThan(20);
  }
}
