package dev.tarn.cli;

import java.util.Arrays;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Values as a person reads them. */
final class Cells {
  private static final int SHOWN_FLOATS = 4;

  private Cells() {}

  static String of(@Nullable Object value) {
    if (value instanceof byte[] bytes && bytes.length > 24) {
      return "<" + size(bytes.length) + ">";
    } else if (value instanceof float[] floats && floats.length > SHOWN_FLOATS) {
      return Json.text(Arrays.copyOf(floats, SHOWN_FLOATS - 1))
          .replace("]", ",… " + floats.length + " in all]");
    }
    return value == null ? "" : Visible.line(Json.text(value));
  }

  static String size(long bytes) {
    int power = Math.max(0, Long.toString(bytes).length() - 1) / 3;
    return power == 0
        ? bytes + " B"
        : String.format(
            Locale.ROOT, "%.1f %cB", bytes / Math.pow(1000, power), " kMGTPE".charAt(power));
  }

  static String count(long number) {
    return String.format(Locale.ROOT, "%,d", number);
  }
}
