package dev.tarn.testing;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Phaser;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Runs threads that race. */
public final class Threads {
  private Threads() {}

  /**
   * Starts all at the same moment, gives each its number, and waits. A failure of any is thrown.
   */
  public static void race(int count, IntConsumer work) {
    Phaser start = new Phaser(count);
    var threads =
        IntStream.range(0, count)
            .mapToObj(
                number ->
                    CompletableFuture.runAsync(
                        () -> {
                          start.arriveAndAwaitAdvance();
                          work.accept(number);
                        },
                        task -> new Thread(task).start()));
    CompletableFuture.allOf(threads.toArray(CompletableFuture<?>[]::new)).join();
  }
}
