package dev.tarn.cli;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Lets a command tidy up when a signal ends the JVM. */
final class Stop {
  /** An interrupted write needs a moment to delete its files. */
  private static final int TIDYING_SECONDS = 3;

  private final Thread worker = Thread.currentThread();
  private final CountDownLatch done = new CountDownLatch(1);

  void noteDone() {
    done.countDown();
  }

  /** For the shutdown hook. */
  void stop(Console console) {
    if (done.getCount() == 0) {
      return;
    }
    worker.interrupt();
    try {
      // A read of stdin or a write to a full pipe ignores interrupts.
      if (!done.await(TIDYING_SECONDS, TimeUnit.SECONDS)) {
        console.complain(Main.STOPPED);
      }
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
    }
  }
}
