package dev.tarn;

import dev.tarn.internal.Handle;
import dev.tarn.internal.Native;
import dev.tarn.internal.WireReader;
import dev.tarn.internal.WireWriter;
import java.time.Duration;

/**
 * An index build that runs in the background. Any number of them share the session's memory budget
 * and CPU pool, and equal requests on the same rows share one build.
 */
public final class IndexBuild implements AutoCloseable {
  /** What a build is doing. */
  public enum Stage {
    /** For the session's memory budget. */
    WAITING,
    TRAINING,
    ENCODING,
    WRITING
  }

  /** A stage, and the share of it that is done, from 0 to 1. */
  public record Progress(Stage stage, double share) {}

  private final Handle handle;

  IndexBuild(Handle handle) {
    this.handle = handle;
  }

  public Progress progress() {
    WireReader reply = handle.ask(Native::indexJobProgress);
    return new Progress(
        Arguments.named(Stage.class, reply.text()), Double.longBitsToDouble(reply.readLong()));
  }

  /**
   * Waits for the build, and returns the version that has the index. After an interrupt or a
   * timeout, the build goes on until it is closed.
   */
  public long await() {
    long start = System.nanoTime();
    do {
      WireReader reply = handle.call(Native::awaitIndexJob, new WireWriter(), 0);
      if (!reply.isAtEnd()) {
        return reply.readLong();
      }
    } while (handle.timeoutNanos() == 0 || System.nanoTime() - start < handle.timeoutNanos());
    throw new CallTimeoutException(
        "the index was not built within " + Duration.ofNanos(handle.timeoutNanos()));
  }

  /** Cancels the build, unless it has committed or another caller shares it. */
  @Override
  public void close() {
    handle.close();
  }
}
