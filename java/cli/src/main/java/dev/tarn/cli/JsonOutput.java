package dev.tarn.cli;

import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import dev.tarn.Row;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Prints values as JSON lines, in forms that {@link JsonInput} reads back unchanged. */
final class JsonOutput {
  private interface Write {
    void run() throws IOException;
  }

  private final JsonGenerator json;

  JsonOutput(OutputStream output) {
    try {
      json =
          new JsonFactoryBuilder()
              .rootValueSeparator("")
              .enable(StreamWriteFeature.WRITE_BIGDECIMAL_AS_PLAIN)
              .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
              .build()
              .createGenerator(output);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  void print(Object value) {
    line(() -> write(value));
  }

  /** Prints a key as a command line would give it. */
  void printBare(@Nullable Object key) {
    line(() -> json.writeRaw(text(key)));
  }

  void flush() {
    unchecked(json::flush);
  }

  private void line(Write content) {
    unchecked(content);
    unchecked(() -> json.writeRaw('\n'));
  }

  private void write(@Nullable Object value) throws IOException {
    if (value instanceof Row row) {
      write(row.toMap());
    } else if (value instanceof Map<?, ?> map) {
      json.writeStartObject();
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        json.writeFieldName(text(entry.getKey()));
        write(entry.getValue());
      }
      json.writeEndObject();
    } else if (value instanceof List<?> list) {
      json.writeStartArray();
      for (Object item : list) {
        write(item);
      }
      json.writeEndArray();
    } else if (value instanceof float[] floats) {
      json.writeStartArray();
      for (float number : floats) {
        json.writeNumber(number);
      }
      json.writeEndArray();
    } else if (value == null || value instanceof Boolean || value instanceof Number) {
      json.writeObject(value);
    } else {
      json.writeString(text(value));
    }
  }

  private static String text(@Nullable Object value) {
    if (value instanceof byte[] bytes) {
      return Base64.getEncoder().encodeToString(bytes);
    }
    return value instanceof Enum<?> name
        ? name.name().toLowerCase(Locale.ROOT)
        : String.valueOf(value);
  }

  private static void unchecked(Write write) {
    try {
      write.run();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
