package dev.tarn.bench.report;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** How far this process's resident memory rises above what it is now. It reads Linux's /proc. */
public final class ResidentMemory {
  private final long startKib;

  public ResidentMemory() {
    // Allocators hand freed memory back after a moment, and a start above the floor would hide
    // growth.
    LockSupport.parkNanos(Duration.ofSeconds(2).toNanos());
    try {
      Files.writeString(Path.of("/proc/self/clear_refs"), "5");
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    startKib = status("VmRSS");
  }

  public double peakGrowthMib() {
    return (status("VmHWM") - startKib) / 1024.0;
  }

  /** Counts the threads that Tarn's native library has started. */
  public static long nativeThreads() throws IOException {
    long count = 0;
    try (var tasks = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
      for (Path task : tasks) {
        count += Files.readString(task.resolve("comm")).startsWith("tarn-") ? 1 : 0;
      }
    }
    return count;
  }

  private static long status(String field) {
    try (var lines = Files.lines(Path.of("/proc/self/status"))) {
      return Long.parseLong(
          lines
              .filter(line -> line.startsWith(field))
              .findFirst()
              .orElseThrow()
              .replaceAll("\\D", ""));
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
