package dev.tarn.cli;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import dev.tarn.Row;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Writes values as JSON, in forms that imports and {@code tarn ingest} read back unchanged. */
final class Json {
  private static final JsonFactory FACTORY =
      new JsonFactoryBuilder()
          .rootValueSeparator("")
          .enable(StreamWriteFeature.WRITE_BIGDECIMAL_AS_PLAIN)
          .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
          .build();

  private final JsonGenerator json;

  Json(Writer output) throws IOException {
    json = FACTORY.createGenerator(output);
  }

  /**
   * Returns a scalar without quotes, as a command line or CSV gives it, and anything else as JSON.
   */
  static String text(@Nullable Object value) {
    if (value instanceof String text) {
      return text;
    } else if (value instanceof byte[] bytes) {
      return Base64.getEncoder().encodeToString(bytes);
    } else if (value instanceof BigDecimal decimal) {
      return decimal.toPlainString();
    } else if (value instanceof Enum<?> name) {
      return name.name().toLowerCase(Locale.ROOT);
    } else if (value instanceof LocalDateTime time) {
      return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time);
    } else if (value instanceof LocalTime time) {
      return DateTimeFormatter.ISO_LOCAL_TIME.format(time);
    } else if (value instanceof Row
        || value instanceof Map
        || value instanceof List
        || value instanceof float[]) {
      return nested(value);
    }
    return String.valueOf(value);
  }

  private static String nested(Object value) {
    try {
      StringWriter text = new StringWriter();
      Json json = new Json(text);
      json.write(value);
      json.flush();
      return text.toString();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  void line(Object value) throws IOException {
    write(value);
    json.writeRaw('\n');
  }

  void flush() throws IOException {
    json.flush();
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
}
