package dev.tarn;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PushbackInputStream;
import java.io.Reader;
import java.nio.charset.Charset;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** JSON in any form of Unicode as UTF-8, in the pieces in which it arrives. */
final class Utf8Pieces {
  private static final int TELLING_BYTES = 4;

  private final PushbackInputStream input;
  private final byte[] bytes = new byte[256 << 10];
  private final char[] characters = new char[8 << 10];
  private boolean hasBegun;

  /** Null for UTF-8, whose bytes go on as they are, so that the parser finds a fault's line. */
  private @Nullable Reader decoder;

  Utf8Pieces(InputStream json) {
    input = new PushbackInputStream(json, TELLING_BYTES);
  }

  /** Waits only until there is something. Returns null at the end. */
  byte @Nullable [] next() throws IOException {
    if (!hasBegun) {
      byte[] start = input.readNBytes(TELLING_BYTES);
      hasBegun = true;
      Charset charset = charsetOf(start);
      if (charset.equals(UTF_8)) {
        return start;
      }
      input.unread(start);
      decoder = new InputStreamReader(input, charset);
    }
    if (decoder == null) {
      int length = input.read(bytes);
      return length < 0 ? null : Arrays.copyOf(bytes, length);
    }
    int length = decoder.read(characters);
    return length < 0 ? null : new String(characters, 0, length).getBytes(UTF_8);
  }

  /** JSON begins with a byte order mark or with ASCII, so its zeros tell, as in RFC 4627. */
  private static Charset charsetOf(byte[] start) {
    if (start.length < TELLING_BYTES) {
      return UTF_8;
    } else if (start[0] == 0 && start[1] == 0) {
      return Charset.forName("UTF-32BE");
    } else if (start[2] == 0 && start[3] == 0) {
      return Charset.forName("UTF-32LE");
    } else if (start[2] == 0) {
      return UTF_16BE;
    }
    return start[3] == 0 ? UTF_16LE : UTF_8;
  }
}
