package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.row;
import static dev.tarn.Samples.rows;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tarn.testing.S3Front.Fate;
import dev.tarn.testing.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A store that fails for a while. */
class OutageTest extends OnS3 {
  private static final Duration SPELL = Duration.ofSeconds(3);

  @ParameterizedTest
  @CsvSource({
    "object_store, THROTTLED",
    "object_store, TIMED_OUT",
    "object_store, DONE_BUT_CUT",
    "opendal, THROTTLED",
    "opendal, DONE_BUT_CUT"
  })
  void everyKindOfRequestIsSentAgain(String library, Fate fate) {
    assumeTrue(server.hasAtomicCreate(), "this S3 server has no atomic create");
    Set<String> failed = ConcurrentHashMap.newKeySet();
    front.setRule((method, target) -> failed.add(method + " " + target) ? fate : Fate.PASS);

    writeCopyAndDrop(uri + "/a (table)+é", options("library", library));

    assertThat(failed)
        .anyMatch(request -> request.matches("POST .*uploadId=.*"))
        .anyMatch(request -> request.matches("POST .*delete.*"));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void callsRideOutASpellOfErrorsOrOfRefusedConnections(boolean refusesConnections)
      throws IOException {
    Table other = createElsewhere(10);
    List<TableOptions> libraries = List.of(options(), options("library", "opendal"));
    List<Table> tables = libraries.stream().map(options -> session.open(uri, options)).toList();
    if (refusesConnections) {
      var unused = front.refuseConnectionsFor(SPELL);
    } else {
      front.throttleFor(SPELL);
    }

    Threads.race(
        8,
        thread -> {
          Table table = tables.get(thread % 2);
          switch (thread / 2) {
            case 0 -> assertThat(table.get(id(5))).hasValue(row(5));
            case 1 -> table.ingest(List.of(row(10 + thread)));
            case 2 -> table.append(List.of(row(10 + thread)));
            default ->
                assertThatThrownBy(() -> session.open(uri + "-none", libraries.get(thread % 2)))
                    .isInstanceOf(TableNotFoundException.class);
          }
        });

    assertThat(other.count()).isEqualTo(14);
    assertThat(session.stats().counters().get("store.http.failures")).isPositive();
  }

  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void aCommitSpendsTheDeadlineOnceAndTheNextSucceeds(String library) {
    Table other = createElsewhere(1);
    Table table = session.open(uri, options("library", library, "retry_timeout", "1s"));
    var sends = new AtomicInteger();
    front.setRule(
        (method, target) ->
            isManifestPut(method, target) && sends.incrementAndGet() > 0
                ? Fate.THROTTLED
                : Fate.PASS);

    assertThatThrownBy(() -> table.append(rows(1, 2)))
        .isInstanceOf(CommitUnknownException.class)
        .hasMessageContainingAll("retry_timeout of 1s", "503", "SlowDown");

    // The shortest waits leave room for 8 attempts in a second. The commit then tries 3 more times.
    assertThat(sends).hasValueBetween(2, 11);
    front.setRule((method, target) -> Fate.PASS);
    table.append(rows(1, 2));
    assertThat(other.count()).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource({"object_store, DENIED", "opendal, DENIED", "object_store, NO_ROUTE"})
  void aCommitWhoseRetryIsRefusedKeepsItsFilesSinceTheFirstAttemptMayLand(
      String library, Fate refusal) {
    Table other = createElsewhere(1);
    Table table = session.open(uri, options("library", library, "stall_timeout", "1s"));
    var isHeld = new AtomicBoolean();
    var release = new CompletableFuture<Fate>();
    front.setRule(
        (method, target) -> {
          if (!isManifestPut(method, target)) {
            return Fate.PASS;
          }
          return isHeld.getAndSet(true) ? refusal : release.join();
        });

    assertThatThrownBy(() -> table.append(rows(1, 3))).isInstanceOf(CommitUnknownException.class);
    release.complete(Fate.PASS);
    while (other.count() == 1) {
      LockSupport.parkNanos(10_000_000);
    }

    assertThat(other.scan().rows()).containsExactlyElementsOf(rows(0, 3));
  }

  @Test
  void aCallsTimeoutEndsItsWaitAndClosingTheSessionEndsTheRetries() {
    createElsewhere(1);
    TableOptions patient = options("retry_timeout", "1 day");
    Table table = session.open(uri, patient);
    var hasFailed = new CompletableFuture<Fate>();
    front.setRule(
        (method, target) -> {
          hasFailed.complete(Fate.THROTTLED);
          return Fate.THROTTLED;
        });
    var lookup = table.getAsync("missing");
    hasFailed.join();

    assertThatThrownBy(() -> session.open(uri, patient.timeout(Duration.ofMillis(200))).count())
        .isInstanceOf(CallTimeoutException.class);
    session.close();

    assertThatThrownBy(lookup::join).hasMessageContaining("closed");
  }

  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void whatWaitingCannotMendFailsAtOnce(String library) {
    TableOptions wrongKey = options("library", library, "aws_secret_access_key", "wrong");
    TableOptions noTls =
        options("library", library, "aws_endpoint", "https://127.0.0.1:" + server.port());

    var traffic =
        front.measure(
            () -> {
              assertThatThrownBy(() -> session.open(uri, wrongKey))
                  .isInstanceOf(PermissionDeniedException.class);
              assertThatThrownBy(() -> session.open("s3://none/t", options("library", library)))
                  .hasMessageEndingWith("has no such bucket");
            });

    assertThat(traffic.requests()).isEqualTo(2);
    assertThatThrownBy(() -> session.open(uri, noTls))
        .hasMessageEndingWith("is the endpoint right?")
        .hasMessageNotContaining("retry_timeout");
  }

  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void theProbePassesWhereAKeyTakesOneWriteASecond(String library) {
    assumeTrue(server.hasAtomicCreate(), "this S3 server has no atomic create");
    Set<String> justWritten = ConcurrentHashMap.newKeySet();
    front.setRule(
        (method, target) -> {
          if (!method.equals("PUT")) {
            return Fate.PASS;
          } else if (!justWritten.add(target)) {
            return Fate.TOO_MANY;
          }
          CompletableFuture.delayedExecutor(1, SECONDS).execute(() -> justWritten.remove(target));
          return Fate.PASS;
        });
    TableOptions probed = options("library", library, "trust_create_if_absent", "false");

    Table table = session.create(uri, Input.rows(Samples.SCHEMA, rows(0, 2)), "id", probed);

    assertThat(table.count()).isEqualTo(2);
    assertThat(session.stats().counters().get("store.http.failures")).isPositive();
  }

  @Test
  void aTimeThatIsNoTimeIsRefused() {
    for (String name : List.of("retry_timeout", "stall_timeout", "timeout", "connect_timeout")) {
      assertThatThrownBy(() -> session.open(uri, options(name, "soon")))
          .hasMessageContaining("option \"" + name + "\" is a time such as");
    }
    assertThatThrownBy(() -> session.open(uri, options("stall_timeout", "0s")))
        .hasMessageEndingWith("must be more than zero");
  }

  private static boolean isManifestPut(String method, String target) {
    return method.equals("PUT") && target.contains("/versions/");
  }
}
