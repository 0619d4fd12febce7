package dev.tarn;

import dev.tarn.internal.Handle;
import dev.tarn.internal.Native;
import dev.tarn.internal.WireReader;
import dev.tarn.internal.WireWriter;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One daemon thread that collects the native library's logs and its requests for credentials. */
final class NativeEvents {
  private static final int LOG = 0;

  private static boolean isStarted;

  private record Level(BooleanSupplier isEnabled, Consumer<String> log) {}

  private NativeEvents() {}

  static synchronized void ensureCollected() {
    if (!isStarted) {
      // Here, since SLF4J complains if it is used while another thread starts it.
      Logger log = LoggerFactory.getLogger("dev.tarn");
      startDaemon("tarn-events", () -> collect(log));
      isStarted = true;
    }
  }

  static void startDaemon(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
  }

  private static void collect(Logger log) {
    // A level's number is its place here. These methods are in SLF4J 1.7 too.
    List<Level> levels =
        List.of(
            new Level(log::isDebugEnabled, log::debug),
            new Level(log::isInfoEnabled, log::info),
            new Level(log::isWarnEnabled, log::warn),
            new Level(log::isErrorEnabled, log::error));
    while (true) {
      int least =
          (int) levels.stream().takeWhile(level -> !level.isEnabled().getAsBoolean()).count();
      WireReader reply =
          Handle.callStatic(Native::collectEvents, new WireWriter().writeByte(least));
      for (Runnable event : reply.list(next -> read(next, levels))) {
        try {
          event.run();
        } catch (RuntimeException | Error failure) {
          // Credentials depend on this thread, so a broken logger must not end it.
          Thread.currentThread()
              .getUncaughtExceptionHandler()
              .uncaughtException(Thread.currentThread(), failure);
        }
      }
    }
  }

  private static Runnable read(WireReader event, List<Level> levels) {
    if (event.readByte() == LOG) {
      Level level = levels.get(event.readByte());
      String message = event.text();
      return () -> level.log().accept(message);
    }
    long provider = event.readLong();
    long request = event.readLong();
    return () -> startDaemon("tarn-credentials", () -> Providers.answer(provider, request));
  }
}
