package dev.tarn.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The first line and headers of an HTTP/1.1 message, kept as they came so that signatures hold. */
record HttpHead(List<String> lines) {
  static HttpHead read(InputStream input) throws IOException {
    List<String> lines = new ArrayList<>();
    for (String line = readLine(input); !line.isEmpty(); line = readLine(input)) {
      lines.add(line);
    }
    return new HttpHead(lines);
  }

  /** Returns a whole answer with this status, such as {@code 200 OK}. */
  static byte[] answer(String status, String body, String... headers) {
    var lines = new ArrayList<>(List.of("HTTP/1.1 " + status));
    lines.addAll(List.of(headers));
    lines.add("Content-Length: " + body.getBytes(UTF_8).length);
    return (String.join("\r\n", lines) + "\r\n\r\n" + body).getBytes(UTF_8);
  }

  /** Returns a word of the first line. */
  String word(int index) {
    return lines.get(0).split(" ", -1)[index];
  }

  Optional<String> header(String name) {
    return lines.stream()
        .filter(line -> line.regionMatches(true, 0, name + ":", 0, name.length() + 1))
        .map(line -> line.substring(name.length() + 1).trim())
        .findFirst();
  }

  void writeTo(OutputStream output) throws IOException {
    output.write((String.join("\r\n", lines) + "\r\n\r\n").getBytes(ISO_8859_1));
  }

  /** Passes on the body that follows this head, and returns its size. */
  long copyBody(InputStream input, OutputStream output) throws IOException {
    if (header("transfer-encoding").isEmpty()) {
      return copy(input, output, header("content-length").map(Long::parseLong).orElse(0L));
    }
    for (long total = 0; ; ) {
      String sizeLine = readLine(input);
      output.write((sizeLine + "\r\n").getBytes(ISO_8859_1));
      long size = Long.parseLong(sizeLine, 16);
      copy(input, output, size + 2);
      total += size;
      if (size == 0) {
        return total;
      }
    }
  }

  private static long copy(InputStream input, OutputStream output, long count) throws IOException {
    byte[] buffer = new byte[(int) Math.min(count, 1 << 18)];
    for (long left = count; left > 0; ) {
      int read = input.read(buffer, 0, (int) Math.min(left, buffer.length));
      if (read < 0) {
        throw new EOFException();
      }
      output.write(buffer, 0, read);
      left -= read;
    }
    return count;
  }

  private static String readLine(InputStream input) throws IOException {
    var line = new ByteArrayOutputStream();
    for (int next = input.read(); next != '\n'; next = input.read()) {
      if (next < 0) {
        throw new EOFException();
      }
      line.write(next);
    }
    return line.toString(ISO_8859_1).stripTrailing();
  }
}
