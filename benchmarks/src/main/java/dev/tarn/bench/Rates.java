package dev.tarn.bench;

import java.time.Duration;
import java.util.function.IntConsumer;

/** Calls a second from one thread, once the compiler and the caches have warmed up. */
public final class Rates {
  private static final Duration WARM_UP = Duration.ofSeconds(1);
  private static final Duration MEASURED = Duration.ofSeconds(2);

  private Rates() {}

  /** {@code call} gets each number below {@code count} in turn, again and again. */
  public static double of(int count, IntConsumer call) {
    during(WARM_UP, count, call);
    return during(MEASURED, count, call);
  }

  private static double during(Duration time, int count, IntConsumer call) {
    long start = System.nanoTime();
    int calls = 0;
    while (System.nanoTime() - start < time.toNanos()) {
      call.accept(calls++ % count);
    }
    return calls * 1e9 / (System.nanoTime() - start);
  }
}
