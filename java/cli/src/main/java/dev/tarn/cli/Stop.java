package dev.tarn.cli;

import dev.tarn.ClosedException;
import dev.tarn.Session;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Lets a command tidy up when a signal ends the JVM. */
final class Stop {
  private final Thread worker = Thread.currentThread();
  private final CountDownLatch done = new CountDownLatch(1);
  private volatile @Nullable Session session;

  void watch(Session working) {
    session = working;
  }

  void noteDone() {
    done.countDown();
  }

  /** For the shutdown hook. */
  void stop(Console console) {
    if (done.getCount() == 0) {
      return;
    }
    // An interrupted import would leave its files to a cleanup. One whose session closes deletes
    // them.
    boolean isImporting = closeIfImporting();
    if (!isImporting) {
      worker.interrupt();
    }
    try {
      // A read of stdin or a write to a full pipe ignores interrupts.
      if (!done.await(isImporting ? 10 : 1, TimeUnit.SECONDS)) {
        console.complain(Main.STOPPED);
      }
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
    }
  }

  private boolean closeIfImporting() {
    Session working = session;
    try {
      if (working != null && Progress.importShare(working).isPresent()) {
        working.close();
        return true;
      }
    } catch (ClosedException ended) {
      // The command is about to end by itself.
    }
    return false;
  }
}
