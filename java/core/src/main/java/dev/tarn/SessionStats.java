package dev.tarn;

import java.util.Map;
import java.util.Objects;

/**
 * What a session has counted and timed, at one moment. The manual lists the names. Later releases
 * may add more.
 */
public final class SessionStats {
  private final Map<String, Long> counters;
  private final Map<String, Long> gauges;
  private final Map<String, Latencies> latencies;

  SessionStats(Bridge.SessionStats stats) {
    counters = Maps.inOrder(stats.counts());
    gauges = Maps.inOrder(stats.gauges());
    latencies =
        Maps.inOrder(
            stats.latencies().stream()
                .map(named -> Map.entry(named.name(), new Latencies(named)))
                .toList());
  }

  /** Returns the numbers that only rise, such as {@code "cache.hits"}. */
  public Map<String, Long> counters() {
    return counters;
  }

  /** Returns the numbers that rise and fall, such as {@code "wal.backlog"}. */
  public Map<String, Long> gauges() {
    return gauges;
  }

  /** Returns how long each kind of call has taken, such as {@code "lookup"}. */
  public Map<String, Latencies> latencies() {
    return latencies;
  }

  /** Returns how many opens had to build a store. */
  public long storesBuilt() {
    return counter("stores.built");
  }

  /** Returns how many opens found their store built, or being built. */
  public long storeHits() {
    return counter("stores.hits");
  }

  /** Returns how many requests went to tables' stores, not counting retries. */
  public long requests() {
    return counter("store.requests");
  }

  /** Returns how many WAL generations were fetched. */
  public long generationsOpened() {
    return counter("wal.generations.opened");
  }

  @Override
  public String toString() {
    return "counters=%s, gauges=%s, latencies=%s".formatted(counters, gauges, latencies);
  }

  private long counter(String name) {
    return Objects.requireNonNull(counters.get(name));
  }
}
