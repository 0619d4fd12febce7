package dev.tarn;

import dev.tarn.internal.Handle;
import dev.tarn.internal.Native;
import dev.tarn.internal.WireReader;
import dev.tarn.internal.WireWriter;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** One daemon thread that collects the native library's logs and its requests for credentials. */
final class NativeEvents {
  private static final int LOG = 0;

  /** A level's number is its place here. */
  private static final List<Level> LEVELS =
      List.of(Level.DEBUG, Level.INFO, Level.WARN, Level.ERROR);

  private static boolean isStarted;

  private NativeEvents() {}

  static synchronized void ensureCollected() {
    if (!isStarted) {
      startDaemon("tarn-events", NativeEvents::collect);
      isStarted = true;
    }
  }

  static void startDaemon(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
  }

  private static void collect() {
    Logger log = LoggerFactory.getLogger("dev.tarn");
    while (true) {
      int least = (int) LEVELS.stream().takeWhile(level -> !log.isEnabledForLevel(level)).count();
      WireReader reply =
          Handle.callStatic(Native::collectEvents, new WireWriter().writeByte(least));
      for (Runnable event : reply.list(next -> read(next, log))) {
        try {
          event.run();
        } catch (RuntimeException | LinkageError | OutOfMemoryError failure) {
          // Credentials depend on this thread, so a broken logger must not end it.
          Thread.currentThread()
              .getUncaughtExceptionHandler()
              .uncaughtException(Thread.currentThread(), failure);
        }
      }
    }
  }

  private static Runnable read(WireReader event, Logger log) {
    if (event.readByte() == LOG) {
      Level level = LEVELS.get(event.readByte());
      String message = event.text();
      return () -> log.atLevel(level).log("{}", message);
    }
    long provider = event.readLong();
    long request = event.readLong();
    return () -> startDaemon("tarn-credentials", () -> Providers.answer(provider, request));
  }
}
