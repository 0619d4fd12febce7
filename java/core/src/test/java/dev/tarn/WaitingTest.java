package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.row;
import static dev.tarn.Samples.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tarn.testing.Jvms;
import dev.tarn.testing.S3Front;
import dev.tarn.testing.S3Front.Fate;
import dev.tarn.testing.S3Server;
import dev.tarn.testing.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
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
  void anInterruptedWriteDeletesItsFilesEvenOneThatWasOnItsWay() {
    Table other = createElsewhere(1);
    Table table = open();
    Thread caller = Thread.currentThread();
    front.setRule(
        (method, target) -> {
          if (method.equals("PUT") && target.contains("/keys/")) {
            caller.interrupt();
            release.join();
          }
          return Fate.PASS;
        });

    assertThatThrownBy(() -> table.append(rows(1, 3))).isInstanceOf(CallInterruptedException.class);
    release.complete(true);
    session.close();
    assertThat(Thread.interrupted()).isTrue();

    assertThat(other.cleanupDryRun(Duration.ZERO).files()).isZero();
    assertThat(other.count()).isOne();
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
  void everyCallEndsAtAnInterruptDuringAnyOfItsRequestsAndAtATimeout() {
    Session cold = Session.builder().cacheBytes(0).autoMerge(false).build();
    var calls = List.copyOf(EveryCall.byName().entrySet());
    Threads.race(
        calls.size(),
        number -> {
          String name = calls.get(number).getKey();
          Consumer<Table> call = calls.get(number).getValue();
          Table sound = EveryCall.prepare(otherSession, S3Server.newUri(), server.options());
          try (S3Front own = new S3Front(server.port())) {
            TableOptions options = TableOptions.of(own.options());
            Table table = cold.open(sound.uri(), options);
            int request = 0;
            while (isInterruptedAt(request, own, () -> call.accept(table))) {
              request++;
            }
            assertThat(request).as(name).isPositive();

            Table hasty = openInTime(cold, sound.uri(), options.freshness(Freshness.STRICT));
            own.setRule((method, target) -> release.join() ? Fate.PASS : Fate.REFUSED);
            assertThatThrownBy(() -> call.accept(hasty), name)
                .isInstanceOf(CallTimeoutException.class);
          } catch (IOException failure) {
            throw new UncheckedIOException(failure);
          }
          assertThat(sound.verify().problems()).as(name).isEmpty();
        });
    release.complete(false);
  }

  /** With as short a timeout as the open itself can meet. */
  private static Table openInTime(Session session, String uri, TableOptions options) {
    for (Duration timeout = Duration.ofMillis(50); ; timeout = timeout.multipliedBy(2)) {
      try {
        return session.open(uri, options.timeout(timeout));
      } catch (CallTimeoutException late) {
        assertThat(timeout).isLessThan(Duration.ofMinutes(1));
      }
    }
  }

  /** False if the call ended without that request's answer. */
  private static boolean isInterruptedAt(int request, S3Front front, Runnable call) {
    var outcome = new CompletableFuture<Optional<Throwable>>();
    Thread caller =
        new Thread(() -> outcome.complete(Optional.ofNullable(catchThrowable(call::run))));
    AtomicInteger sent = new AtomicInteger();
    front.setRule(
        (method, target) -> {
          if (sent.getAndIncrement() != request) {
            return Fate.PASS;
          }
          caller.interrupt();
          outcome.join();
          return Fate.REFUSED;
        });
    caller.start();
    outcome
        .join()
        .ifPresent(failure -> assertThat(failure).isInstanceOf(CallInterruptedException.class));
    front.setRule((method, target) -> Fate.PASS);
    return outcome.join().isPresent();
  }

  /** With one carrier, which a single call that waited in native code would take. */
  public static final class VirtualProgram {
    private VirtualProgram() {}

    public static void main(String[] arguments) throws Exception {
      var threads =
          (ExecutorService)
              Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
      try (S3Front front = new S3Front(Integer.parseInt(arguments[0]))) {
        Table table = Samples.create(Session.global(), S3Server.newUri(), front.options(), 0);
        CountDownLatch waiting = new CountDownLatch(256);
        CompletableFuture<Fate> allWait = new CompletableFuture<>();
        front.setRule((method, target) -> allWait.join());
        var work =
            IntStream.range(0, 256)
                .mapToObj(
                    number ->
                        threads.submit(
                            () -> {
                              waiting.countDown();
                              assertThat(table.get(id(number))).isEmpty();
                              BridgeTest.readAndWrite(table, number);
                            }))
                .toList();
        waiting.await();
        threads
            .submit(
                () -> {
                  Thread.currentThread().interrupt();
                  assertThatThrownBy(() -> table.get("a"))
                      .isInstanceOf(CallInterruptedException.class);
                })
            .get();
        allWait.complete(Fate.PASS);
        for (Future<?> done : work) {
          done.get();
        }
        threads
            .submit(
                () ->
                    assertThatThrownBy(() -> table.get(5))
                        .isInstanceOf(InvalidInputException.class))
            .get();
        System.out.print(table.count());
      }
    }
  }

  @Test
  void virtualThreadsLeaveTheirCarrierWhileTheyWait() throws Exception {
    String newest = System.getProperty("newest.java.home");
    assumeTrue(newest != null, "no JDK 21 or later is installed");
    var command = Jvms.command(Path.of(newest), VirtualProgram.class, server.port() + "");
    command
        .command()
        .addAll(
            1,
            List.of(
                "-Djdk.virtualThreadScheduler.parallelism=1",
                "--enable-native-access=ALL-UNNAMED"));

    assertThat(Jvms.output(command)).isEqualTo("256");
  }

  @Test
  void asynchronousCallsWaitOnceTooManyBytesAreQueued() {
    createElsewhere(0);
    Table table = open();
    byte[] image = new byte[60 << 20];
    LongFunction<List<Row>> large = n -> List.of(Row.of(Map.of("id", id(n), "image", image)));
    Table hasty = session.open(uri, options().timeout(Duration.ofMillis(50)));
    holdRequests(() -> {});
    var queued = LongStream.range(0, 4).mapToObj(n -> table.ingestAsync(large.apply(n))).toList();

    assertThatThrownBy(() -> hasty.ingestAsync(large.apply(4)).join())
        .isInstanceOf(CallTimeoutException.class)
        .hasMessageContaining("too many calls");
    release.complete(false);
    queued.forEach(
        ingest -> assertThatThrownBy(ingest::join).hasCauseInstanceOf(TarnException.class));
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
