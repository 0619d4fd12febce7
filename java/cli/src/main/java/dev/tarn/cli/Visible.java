package dev.tarn.cli;

import java.io.IOException;
import java.io.Writer;
import org.jline.utils.WCWidth;

/** Keeps users' text from steering a terminal, by writing what is not printable as an escape. */
final class Visible {
  private Visible() {}

  /** For a text that is to stay on one line. */
  static String line(String text) {
    return escape(text.replace("\n", "\\n").replace("\r", "\\r").replace("\t", "\\t"));
  }

  /** Lets line ends and tabs through. The escapes are JSON's, so JSON stays what it was. */
  static Writer writer(Writer terminal) {
    return new Writer() {
      @Override
      public void write(char[] text, int start, int length) throws IOException {
        terminal.write(escape(new String(text, start, length)));
      }

      @Override
      public void flush() throws IOException {
        terminal.flush();
      }

      @Override
      public void close() throws IOException {
        terminal.close();
      }
    };
  }

  /** Returns about how many columns a terminal gives a text. */
  static int width(String text) {
    return text.codePoints().map(Visible::width).sum();
  }

  /** Shortens a text to so many columns. */
  static String cut(String text, int columns) {
    int end = 0;
    int fitting = 0;
    for (int used = 0; end < text.length(); end = text.offsetByCodePoints(end, 1)) {
      fitting = used < columns ? end : fitting;
      used += width(text.codePointAt(end));
      if (used > columns) {
        return text.substring(0, fitting) + "…";
      }
    }
    return text;
  }

  private static int width(int point) {
    return Math.max(0, WCWidth.wcwidth(point));
  }

  private static String escape(String text) {
    StringBuilder visible = new StringBuilder(text.length());
    for (int at = 0; at < text.length(); at++) {
      char next = text.charAt(at);
      boolean turnsText = (next >= 0x2028 && next <= 0x202e) || (next >= 0x2066 && next <= 0x2069);
      if (turnsText || (Character.isISOControl(next) && next != '\n' && next != '\t')) {
        visible.append("\\u%04x".formatted((int) next));
      } else {
        visible.append(next);
      }
    }
    return visible.toString();
  }
}
