package dev.tarn;

import java.time.Duration;

/**
 * How far a table's reads may lag behind what other processes have written. A session always sees
 * its own writes, and its known version of a table only rises.
 */
public final class Freshness {
  /**
   * Opens, misses, scans and searches see all that was acknowledged before the call. A hit in the
   * base is at most a second behind.
   */
  public static final Freshness DEFAULT = new Freshness(-1);

  /** Every read sees all that was acknowledged before it. A hit's check runs beside its read. */
  public static final Freshness STRICT = new Freshness(0);

  private final long lagNanos;

  private Freshness(long lagNanos) {
    this.lagNanos = lagNanos;
  }

  /** Every read is at most {@code lag} behind, and within that time sends no request to check. */
  public static Freshness within(Duration lag) {
    return new Freshness(Arguments.nanos(lag, "lag"));
  }

  Bridge.Freshness toBridge() {
    if (lagNanos < 0) {
      return new Bridge.Freshness.Default();
    }
    return lagNanos == 0
        ? new Bridge.Freshness.Strict()
        : new Bridge.Freshness.Within(Duration.ofNanos(lagNanos));
  }

  @Override
  public String toString() {
    return lagNanos < 0
        ? "DEFAULT"
        : lagNanos == 0 ? "STRICT" : "within(" + Duration.ofNanos(lagNanos) + ")";
  }
}
