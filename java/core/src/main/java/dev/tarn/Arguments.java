package dev.tarn;

import dev.tarn.internal.WireWriter;
import java.time.Duration;
import java.util.Locale;

/** Checks and encodings that several calls share. */
final class Arguments {
  /** Longer than anything runs, and still a long of nanoseconds. */
  private static final Duration FOR_EVER = Duration.ofDays(100 * 365);

  private Arguments() {}

  static int atLeast(int least, int value, String name) {
    return (int) atLeast(least, (long) value, name);
  }

  static long atLeast(long least, long value, String name) {
    if (value < least) {
      throw new InvalidInputException(name + " is at least " + least + ", not " + value);
    }
    return value;
  }

  static long version(long number) {
    return atLeast(1, number, "a version");
  }

  static long nanos(Duration duration, String name) {
    if (duration.isNegative()) {
      throw new InvalidInputException(name + " can't be negative: " + duration);
    }
    return (duration.compareTo(FOR_EVER) < 0 ? duration : FOR_EVER).toNanos();
  }

  static WireWriter writeName(WireWriter request, Enum<?> value) {
    return request.text(value.name().toLowerCase(Locale.ROOT));
  }

  static <E extends Enum<E>> E named(Class<E> type, String name) {
    return Enum.valueOf(type, name.toUpperCase(Locale.ROOT));
  }
}
