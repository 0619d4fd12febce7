package dev.tarn;

import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.LongConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A setting {@code x} is the system property {@code tarn.x}, or else the environment variable
 * {@code TARN_X}.
 */
final class Settings {
  private static final Pattern SIZE = Pattern.compile("(\\d+) ?(?:([kmgt])i?)?b?");

  private Settings() {}

  static Optional<String> text(String name) {
    return Optional.ofNullable(System.getProperty(property(name), System.getenv(variable(name))))
        .map(String::strip)
        .filter(text -> !text.isEmpty());
  }

  static Optional<Boolean> flag(String name) {
    return parse(
        name,
        "true or false",
        text ->
            switch (text) {
              case "true" -> true;
              case "false" -> false;
              default -> throw new IllegalArgumentException();
            });
  }

  static void applyCount(String name, IntConsumer setter) {
    parse(name, "a number", Integer::valueOf)
        .ifPresent(count -> blaming(name, () -> setter.accept(count)));
  }

  static void applyBytes(String name, LongConsumer setter) {
    parse(name, "a size, such as 512m or 2g", Settings::bytes)
        .ifPresent(bytes -> blaming(name, () -> setter.accept(bytes)));
  }

  private static long bytes(String text) {
    Matcher size = SIZE.matcher(text);
    if (!size.matches()) {
      throw new IllegalArgumentException();
    }
    int shift = size.group(2) == null ? 0 : 10 * ("kmgt".indexOf(size.group(2)) + 1);
    return Math.multiplyExact(Long.parseLong(size.group(1)), 1L << shift);
  }

  private static <T> Optional<T> parse(String name, String form, Function<String, T> parser) {
    try {
      return text(name).map(text -> parser.apply(text.toLowerCase(Locale.ROOT)));
    } catch (IllegalArgumentException | ArithmeticException malformed) {
      throw new InvalidInputException(
          origin(name) + " is " + form + ", not \"" + text(name).orElse("") + "\"");
    }
  }

  private static void blaming(String name, Runnable apply) {
    try {
      apply.run();
    } catch (InvalidInputException refused) {
      throw new InvalidInputException(origin(name) + ": " + refused.getMessage());
    }
  }

  private static String origin(String name) {
    return System.getProperty(property(name)) != null ? property(name) : variable(name);
  }

  private static String property(String name) {
    return "tarn." + name;
  }

  private static String variable(String name) {
    return "TARN_" + name.toUpperCase(Locale.ROOT);
  }
}
