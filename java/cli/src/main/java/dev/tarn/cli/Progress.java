package dev.tarn.cli;

import dev.tarn.Session;
import dev.tarn.Table;
import java.time.Duration;
import java.util.Locale;
import java.util.OptionalDouble;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Shows on a terminal how long work is getting on. Short work shows nothing. */
final class Progress {
  private static final Duration DELAY = Duration.ofMillis(400);
  private static final Duration PERIOD = Duration.ofMillis(150);
  private static final int BAR_COLUMNS = 24;

  /** What is being done, and the share of it that is, if that is known. */
  record State(String activity, OptionalDouble share) {}

  interface Work<T, E extends Exception> {
    T run() throws E;
  }

  private final Console console;
  private final Session session;

  Progress(Console console, Session session) {
    this.console = console;
    this.session = session;
  }

  /** Empty until the session begins an import. */
  private static OptionalDouble importShare(Session session) {
    long expected = counter(session, "import.expected.bytes");
    return expected == 0
        ? OptionalDouble.empty()
        : OptionalDouble.of((double) counter(session, "import.done.bytes") / expected);
  }

  <T, E extends Exception> T during(String activity, Work<T, E> work) throws E {
    return during(() -> new State(activity, importShare(session)), work);
  }

  void run(String activity, Runnable work) {
    during(
        activity,
        () -> {
          work.run();
          return true;
        });
  }

  /** For work that reads about all of a table. */
  <T, E extends Exception> T whileReading(Table table, String activity, Work<T, E> work) throws E {
    long sizeBytes = console.terminal.hasErrors() ? table.info().sizeBytes() : 0;
    return during(
        () ->
            new State(
                activity,
                OptionalDouble.of(counter(session, "store.read.bytes") / (sizeBytes + 1.0))),
        work);
  }

  <T, E extends Exception> T during(Supplier<State> state, Work<T, E> work) throws E {
    if (!console.terminal.hasErrors()) {
      return work.run();
    }
    var done = new CompletableFuture<Boolean>();
    var painting = CompletableFuture.runAsync(() -> paint(state, done));
    try {
      return work.run();
    } finally {
      done.complete(true);
      painting.exceptionally(closed -> null).join();
      console.eraseStatus();
    }
  }

  private void paint(Supplier<State> state, CompletableFuture<Boolean> done) {
    long start = System.nanoTime();
    for (Duration wait = DELAY;
        !done.copy().completeOnTimeout(false, wait.toMillis(), TimeUnit.MILLISECONDS).join();
        wait = PERIOD) {
      State now = state.get();
      Duration spent = Duration.ofNanos(System.nanoTime() - start);
      String traffic =
          "%s read, %s written"
              .formatted(
                  Cells.size(counter(session, "store.read.bytes")),
                  Cells.size(counter(session, "store.written.bytes")));
      String amount = now.share().isPresent() ? bar(now.share().getAsDouble()) : traffic;
      console.showStatus(
          String.format(
              Locale.ROOT,
              "%s  %s  %d:%02d",
              now.activity(),
              amount,
              spent.toMinutes(),
              spent.toSecondsPart()));
    }
  }

  /** Work that is still running is never shown as done. */
  private static String bar(double share) {
    int percent = (int) Math.min(99, share * 100);
    int filled = percent * BAR_COLUMNS / 100;
    return "[" + "#".repeat(filled) + ".".repeat(BAR_COLUMNS - filled) + "] " + percent + "%";
  }

  private static long counter(Session session, String name) {
    return session.stats().counters().getOrDefault(name, 0L);
  }
}
