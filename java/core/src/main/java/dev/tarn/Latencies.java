package dev.tarn;

import java.time.Duration;
import java.util.List;

/**
 * A histogram of how long some calls have taken since their session began. It overstates by a
 * quarter at most.
 */
public final class Latencies {
  private record Bucket(long mostNanos, long count) {}

  private final Duration total;
  private final List<Bucket> buckets;

  Latencies(Bridge.Latencies measured) {
    total = Duration.ofNanos(measured.totalNanos());
    buckets =
        measured.buckets().stream()
            .map(bucket -> new Bucket(bucket.getKey(), bucket.getValue()))
            .toList();
  }

  public long count() {
    return buckets.stream().mapToLong(Bucket::count).sum();
  }

  public long countWithin(Duration limit) {
    long nanos = Arguments.nanos(limit, "a limit");
    return buckets.stream()
        .filter(bucket -> bucket.mostNanos() <= nanos)
        .mapToLong(Bucket::count)
        .sum();
  }

  public Duration total() {
    return total;
  }

  /**
   * Returns the time within which that many of a hundred calls ended, or zero if there were none.
   */
  public Duration percentile(double percent) {
    if (!(percent >= 0 && percent <= 100)) {
      throw new InvalidInputException("a percentile is from 0 to 100, not " + percent);
    }
    double left = count() * percent / 100;
    for (Bucket bucket : buckets) {
      left -= (double) bucket.count();
      if (left <= 0) {
        return Duration.ofNanos(bucket.mostNanos());
      }
    }
    return Duration.ZERO;
  }

  @Override
  public String toString() {
    return "[count=%s, p50=%s, p99=%s]".formatted(count(), percentile(50), percentile(99));
  }
}
