package dev.tarn;

import dev.tarn.internal.WireReader;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/**
 * What a session has counted and timed, at one moment. The manual lists the names. Later releases
 * may add more.
 */
public final class SessionStats {
  private final Map<String, Long> counters;
  private final Map<String, Long> gauges;
  private final Map<String, Latencies> latencies;

  SessionStats(WireReader reply) {
    counters = byName(reply, WireReader::readLong);
    gauges = byName(reply, WireReader::readLong);
    latencies = byName(reply, Latencies::new);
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

  private static <T> Map<String, T> byName(WireReader reply, Function<WireReader, T> read) {
    Map<String, T> values = new LinkedHashMap<>();
    for (int left = reply.readInt(); left > 0; left--) {
      values.put(reply.text(), read.apply(reply));
    }
    return Collections.unmodifiableMap(values);
  }
}
