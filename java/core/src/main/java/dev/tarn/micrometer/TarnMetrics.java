package dev.tarn.micrometer;

import dev.tarn.ClosedException;
import dev.tarn.Latencies;
import dev.tarn.Session;
import dev.tarn.SessionStats;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/**
 * Shows a session's {@linkplain SessionStats stats} in Micrometer, which the program must bring
 * itself. Each name has {@code tarn.} before it. A latency is a timer, and counters of the calls
 * that ended within some limits, as {@code tarn.lookup.within} with the seconds in the tag {@code
 * le}.
 *
 * <pre>{@code
 * new TarnMetrics(Session.global(), "global").bindTo(registry);
 * }</pre>
 */
public final class TarnMetrics implements MeterBinder {
  private static final List<Long> LIMITS_MICROS =
      List.of(100L, 1_000L, 10_000L, 30_000L, 100_000L, 300_000L, 1_000_000L, 10_000_000L);

  /** One scrape asks for every meter, and shares a snapshot. */
  private static final Duration MAX_AGE = Duration.ofMillis(100);

  private final Session session;
  private final Tags tags;
  private SessionStats stats;
  private long takenNanos = System.nanoTime() - MAX_AGE.toNanos();

  /** Every meter has the name in its tag {@code session}. */
  public TarnMetrics(Session session, String name) {
    this.session = session;
    this.tags = Tags.of("session", name);
    this.stats = session.stats();
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    for (String name : stats.gauges().keySet()) {
      // The others hold this binder weakly.
      Gauge.builder("tarn." + name, () -> stats().gauges().getOrDefault(name, 0L))
          .tags(tags)
          .register(registry);
    }
    for (String name : stats.counters().keySet()) {
      FunctionCounter.builder(
              "tarn." + name, this, self -> (double) self.stats().counters().getOrDefault(name, 0L))
          .tags(tags)
          .register(registry);
    }
    stats.latencies().keySet().forEach(name -> bindLatencies(name, registry));
  }

  private void bindLatencies(String name, MeterRegistry registry) {
    FunctionTimer.builder(
            "tarn." + name,
            this,
            self -> self.latencies(name).count(),
            self -> (double) self.latencies(name).total().toNanos(),
            TimeUnit.NANOSECONDS)
        .tags(tags)
        .register(registry);
    for (long micros : LIMITS_MICROS) {
      FunctionCounter.builder(
              "tarn." + name + ".within",
              this,
              self -> (double) self.latencies(name).countWithin(Duration.ofNanos(1000 * micros)))
          .tags(tags.and("le", String.valueOf(micros / 1e6)))
          .register(registry);
    }
  }

  private Latencies latencies(String name) {
    return Objects.requireNonNull(stats().latencies().get(name));
  }

  private synchronized SessionStats stats() {
    if (System.nanoTime() - takenNanos >= MAX_AGE.toNanos()) {
      try {
        stats = session.stats();
      } catch (ClosedException closed) {
        // Its last figures stay.
      }
      takenNanos = System.nanoTime();
    }
    return stats;
  }
}
