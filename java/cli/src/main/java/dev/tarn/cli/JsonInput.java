package dev.tarn.cli;

import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.io.JsonEOFException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.tarn.InvalidInputException;
import dev.tarn.Row;
import java.io.CharConversionException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Reads JSON objects as rows. JSON has few types, so the column says what a string or number means:
 * Base64 for binary, ISO 8601 for times, and the nearest float for a float.
 */
final class JsonInput {
  /** Stands for a column that the table lacks. The table refuses the row, and suggests a name. */
  private static final Field UNKNOWN = Field.nullable("", ArrowType.Null.INSTANCE);

  private final JsonParser json;
  private final List<Field> columns;
  private int line = 1;

  JsonInput(InputStream input, Schema schema) throws IOException {
    columns = schema.getFields();
    json =
        new JsonFactoryBuilder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .streamReadConstraints(
                StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
            .build()
            .createParser(input);
  }

  /** Returns the line on which the last row began. */
  int line() {
    return line;
  }

  /** Returns null at the end. */
  @Nullable Row next() {
    try {
      if (json.nextToken() == null) {
        return null;
      }
      line = json.currentTokenLocation().getLineNr();
      if (json.currentToken() != JsonToken.START_OBJECT) {
        throw invalid("a row is a JSON object");
      }
      return row(columns);
    } catch (JsonEOFException cut) {
      throw invalid("the input ends inside a row");
    } catch (JsonProcessingException malformed) {
      throw invalid("not JSON: " + malformed.getOriginalMessage());
    } catch (CharConversionException malformed) {
      throw invalid("not Unicode text");
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private Row row(List<Field> fields) throws IOException {
    Row.Builder row = Row.builder();
    for (String next = json.nextFieldName(); next != null; next = json.nextFieldName()) {
      String name = next;
      json.nextToken();
      row.set(
          name,
          value(
              fields.stream()
                  .filter(field -> field.getName().equals(name))
                  .findFirst()
                  .orElse(UNKNOWN),
              name));
    }
    return row.build();
  }

  private @Nullable Object value(Field field, String name) throws IOException {
    List<Field> children = field.getChildren();
    return switch (json.currentToken()) {
      case VALUE_NULL -> null;
      case VALUE_TRUE, VALUE_FALSE -> json.getBooleanValue();
      case START_OBJECT ->
          field.getType() instanceof ArrowType.Map
              ? map(children.get(0).getChildren(), name)
              : row(children);
      case START_ARRAY -> list(children.isEmpty() ? UNKNOWN : children.get(0), name);
      case VALUE_STRING -> parse(json.getText(), field.getType(), name);
      // As a number where the column is none, so that the table can say that it doesn't fit.
      default ->
          parse(
              json.getText(),
              field.getType() instanceof ArrowType.FloatingPoint
                  ? field.getType()
                  : new ArrowType.Int(64, true),
              name);
    };
  }

  private List<@Nullable Object> list(Field item, String name) throws IOException {
    List<@Nullable Object> items = new ArrayList<>();
    while (json.nextToken() != JsonToken.END_ARRAY) {
      items.add(value(item, name));
    }
    return items;
  }

  private Map<Object, @Nullable Object> map(List<Field> keyAndValue, String name)
      throws IOException {
    Map<Object, @Nullable Object> entries = new LinkedHashMap<>();
    for (String key = json.nextFieldName(); key != null; key = json.nextFieldName()) {
      json.nextToken();
      entries.put(parse(key, keyAndValue.get(0).getType(), name), value(keyAndValue.get(1), name));
    }
    return entries;
  }

  private Object parse(String text, ArrowType type, String name) {
    try {
      return switch (type.getTypeID()) {
        case Int, Decimal -> number(text);
        case FloatingPoint -> floatingPoint(text, ((ArrowType.FloatingPoint) type).getPrecision());
        case Binary, LargeBinary, FixedSizeBinary -> Base64.getDecoder().decode(text);
        case Date -> LocalDate.parse(text);
        case Time -> LocalTime.parse(text);
        case Duration -> Duration.parse(text);
        case Timestamp ->
            ((ArrowType.Timestamp) type).getTimezone() == null
                ? LocalDateTime.parse(text.replace(' ', 'T'))
                : OffsetDateTime.parse(text.replace(' ', 'T'));
        default -> text;
      };
    } catch (IllegalArgumentException | DateTimeException malformed) {
      String shown = text.length() > 40 ? text.substring(0, 40) + "..." : text;
      throw invalid(
          "column \""
              + name
              + "\": \""
              + shown
              + "\" is not a value of type "
              + type
              + (malformed instanceof DateTimeException ? "; write it as in ISO 8601" : ""));
    }
  }

  private static Object number(String text) {
    BigDecimal number = new BigDecimal(text);
    return number.scale() == 0 && number.unscaledValue().bitLength() < Long.SIZE
        ? (Object) number.longValue()
        : number;
  }

  private static double floatingPoint(String text, FloatingPointPrecision precision) {
    double number =
        precision == FloatingPointPrecision.DOUBLE
            ? Double.parseDouble(text)
            : Float.parseFloat(text);
    if (Double.isInfinite(number) && !text.endsWith("Infinity")) {
      throw new NumberFormatException();
    }
    return number;
  }

  private InvalidInputException invalid(String problem) {
    return new InvalidInputException("line " + json.currentLocation().getLineNr() + ": " + problem);
  }
}
