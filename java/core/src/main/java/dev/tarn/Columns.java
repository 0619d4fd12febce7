package dev.tarn;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * A short way to write Arrow's fields, for the usual types. All are nullable.
 *
 * <p>A type is {@code string}, {@code binary}, {@code boolean}, {@code int32}, {@code int64},
 * {@code float32}, {@code float64}, {@code date}, {@code timestamp} (in UTC), {@code
 * local_timestamp}, {@code decimal(DIGITS,SCALE)}, {@code vector(DIMENSIONS)} (of float32) or
 * {@code list(TYPE)}. Times are in microseconds.
 */
public final class Columns {
  private static final Pattern BETWEEN_COLUMNS = Pattern.compile(",(?![^(]*\\))");
  private static final Pattern DECIMAL = Pattern.compile("decimal\\(([1-9]\\d?),(\\d\\d?)\\)");
  private static final Pattern VECTOR = Pattern.compile("vector\\(([1-9]\\d{0,5})\\)");
  private static final Pattern LIST = Pattern.compile("list\\((.{1,200})\\)");
  private static final int MAX_DECIMAL128_DIGITS = 38;

  private Columns() {}

  /** Takes names of one word and their types, as in {@code "id string, embedding vector(768)"}. */
  public static Schema schema(String columns) {
    List<Field> fields = new ArrayList<>();
    for (String column : BETWEEN_COLUMNS.split(columns, -1)) {
      String[] nameAndType = column.strip().split("\\s+", 2);
      if (nameAndType.length < 2) {
        throw new InvalidInputException(
            "a column is a name and a type, unlike \"" + column.strip() + "\"");
      }
      fields.add(field(nameAndType[0], nameAndType[1]));
    }
    return new Schema(fields);
  }

  public static Field field(String name, String type) {
    String plain = type.replaceAll("\\s", "").toLowerCase(Locale.ROOT);
    Matcher vector = VECTOR.matcher(plain);
    Matcher list = LIST.matcher(plain);
    if (vector.matches()) {
      return listOf(
          name, new ArrowType.FixedSizeList(Integer.parseInt(vector.group(1))), "float32");
    }
    return list.matches()
        ? listOf(name, ArrowType.List.INSTANCE, list.group(1))
        : Field.nullable(name, scalar(plain));
  }

  private static Field listOf(String name, ArrowType list, String itemType) {
    return new Field(name, FieldType.nullable(list), List.of(field("item", itemType)));
  }

  private static ArrowType scalar(String type) {
    return switch (type) {
      case "string" -> ArrowType.Utf8.INSTANCE;
      case "binary" -> ArrowType.Binary.INSTANCE;
      case "boolean" -> ArrowType.Bool.INSTANCE;
      case "int32" -> new ArrowType.Int(32, true);
      case "int64" -> new ArrowType.Int(64, true);
      case "float32" -> new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE);
      case "float64" -> new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);
      case "date" -> new ArrowType.Date(DateUnit.DAY);
      case "timestamp" -> new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC");
      case "local_timestamp" -> new ArrowType.Timestamp(TimeUnit.MICROSECOND, null);
      default -> decimal(type);
    };
  }

  private static ArrowType decimal(String type) {
    Matcher decimal = DECIMAL.matcher(type);
    if (!decimal.matches()) {
      throw new InvalidInputException(
          "unknown type \""
              + type
              + "\"; it is string, binary, boolean, int32, int64, float32, float64, date, timestamp, local_timestamp, decimal(DIGITS,SCALE), vector(DIMENSIONS) or list(TYPE)");
    }
    int digits = Integer.parseInt(decimal.group(1));
    return new ArrowType.Decimal(
        digits, Integer.parseInt(decimal.group(2)), digits > MAX_DECIMAL128_DIGITS ? 256 : 128);
  }
}
