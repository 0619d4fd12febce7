package dev.tarn;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tarn.testing.Threads;
import dev.tarn.testing.Traffic;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SessionTest extends OnS3 {
  private Map<String, String> optionsWith(String name, String value) {
    Map<String, String> options = new HashMap<>(front.options());
    options.put(name, value);
    return options;
  }

  @Test
  void racingOpensBuildOneStoreAndShareTheirRequests() {
    createElsewhere(1);
    front.setDelay(Duration.ofMillis(20));

    Traffic traffic =
        front.measure(
            () ->
                Threads.race(
                    12,
                    thread -> {
                      for (int open = 0; open < 12; open++) {
                        open().close();
                      }
                    }));

    SessionStats stats = session.stats();
    assertThat(stats.storesBuilt()).isEqualTo(1);
    assertThat(stats.storeHits()).isEqualTo(143);
    assertThat(stats.gauges()).containsEntry("stores.active", 1L);
    assertThat(traffic.requests()).isEqualTo(stats.requests()).isLessThanOrEqualTo(36);
    assertThat(traffic.connections()).isBetween(1, 3);
  }

  @Test
  void otherCredentialsGetNothingThatTheSessionHasCached() {
    createElsewhere(1);
    Table mine = open();
    assertThat(mine.get("row-0")).isPresent();
    SnapshotRef snapshot = mine.snapshot();
    TableOptions wrong =
        TableOptions.of(optionsWith("aws_secret_access_key", "not-the-secret"))
            .freshness(Freshness.within(Duration.ofDays(1)));

    assertThatThrownBy(() -> session.open(uri, wrong))
        .isInstanceOf(PermissionDeniedException.class)
        .hasMessageStartingWith(uri + ": SignatureDoesNotMatch")
        .hasMessageNotContainingAny("<", "not-the-secret");
    assertThatThrownBy(() -> session.open(snapshot, wrong))
        .isInstanceOf(PermissionDeniedException.class);
    assertThat(session.stats().storesBuilt()).isEqualTo(2);
  }

  @Test
  void spellingsOfOneOptionShareAStoreAndStoresShareConnections() {
    createElsewhere(1);
    open();
    Map<String, String> respelt = optionsWith("REGION", "us-east-1");
    respelt.remove("aws_region");
    session.open(uri + "/", respelt);
    assertThat(session.stats().storesBuilt()).isEqualTo(1);

    assertThat(
            front
                .measure(() -> session.open(uri, optionsWith("aws_unsigned_payload", "true")))
                .connections())
        .isZero();
    assertThat(session.stats().storesBuilt()).isEqualTo(2);
  }

  @Test
  void aMissingTableOrBucketIsNamed() {
    assertThatThrownBy(this::open)
        .isInstanceOf(TableNotFoundException.class)
        .hasMessage(uri + ": there is no table here");
    assertThatThrownBy(() -> session.open("s3://no-bucket/table", front.options()))
        .isInstanceOf(TableNotFoundException.class)
        .hasMessageContaining("NoSuchBucket");
  }

  @Test
  void closingASessionClosesItsTablesButTheGlobalOneStays() {
    createElsewhere(1);
    Table table = open();
    session.close();
    assertThatThrownBy(table::count)
        .isInstanceOf(ClosedException.class)
        .hasMessageEndingWith("the session is closed");
    assertThatThrownBy(this::open).isInstanceOf(ClosedException.class);

    Session.global().close();
    assertThat(Samples.inMemory(3).count()).isEqualTo(3);
  }
}
