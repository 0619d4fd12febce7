package dev.tarn.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedWriter;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.stream.IntStream;

/** The three standard streams. Results go to the output, and all else to the errors. */
final class Console {
  /** Which streams a person is watching, and how wide their terminal is. */
  record Terminal(boolean hasOutput, boolean hasErrors, int columns) {
    static final Terminal NONE = new Terminal(false, false, 80);

    /** Java can't tell the streams apart, so the launcher says. */
    static Terminal ofLauncher() {
      int columns = Integer.getInteger("tarn.cli.columns", 0);
      return new Terminal(
          Boolean.getBoolean("tarn.cli.output.terminal"),
          Boolean.getBoolean("tarn.cli.errors.terminal"),
          columns > 0 ? columns : NONE.columns);
    }
  }

  private static final String ERASE_LINE = "\r\033[K";

  final InputStream input;
  final OutputStream output;
  final Terminal terminal;
  private final PrintWriter errors;
  private boolean hasStatus;

  Console(InputStream input, OutputStream output, OutputStream errors, Terminal terminal) {
    this.input = input;
    this.output = output;
    this.errors = new PrintWriter(errors, true, UTF_8);
    this.terminal = terminal;
  }

  /** Returns a buffered writer of the output, which the caller flushes. */
  Writer text() {
    Writer text = new BufferedWriter(new OutputStreamWriter(output, UTF_8), 1 << 16);
    return terminal.hasOutput() ? Visible.writer(text) : text;
  }

  void complain(String message) {
    tell("tarn: " + message);
  }

  synchronized void tell(String line) {
    eraseStatus();
    errors.println(Visible.line(line));
  }

  /** Shows a line that the next one replaces. */
  synchronized void showStatus(String line) {
    errors.append(ERASE_LINE).append(Visible.cut(line, terminal.columns() - 1)).flush();
    hasStatus = true;
  }

  synchronized void eraseStatus() {
    if (hasStatus) {
      errors.append(ERASE_LINE).flush();
      hasStatus = false;
    }
  }

  /** Returns a stream whose lines become complaints, for the logger. */
  PrintStream complaints() {
    var line = new ByteArrayOutputStream();
    var lines =
        new OutputStream() {
          @Override
          public void write(int next) {
            if (next == '\n') {
              complain(line.toString(UTF_8).strip());
              line.reset();
            } else {
              line.write(next);
            }
          }

          @Override
          public void write(byte[] bytes, int start, int length) {
            IntStream.range(start, start + length).forEach(at -> write(bytes[at]));
          }
        };
    return new PrintStream(lines, true, UTF_8);
  }
}
