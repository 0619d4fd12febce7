package dev.tarn.cli;

import dev.tarn.InvalidInputException;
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

/** Column types as a command line gives them. */
final class TypeNames {
  static final String ALL =
      "string, binary, boolean, int32, int64, float32, float64, date, timestamp, decimal(DIGITS,SCALE) or vector(DIMENSIONS)";

  private static final Pattern DECIMAL = Pattern.compile("decimal\\((\\d\\d?),(\\d\\d?)\\)");
  private static final Pattern VECTOR = Pattern.compile("vector\\(([1-9]\\d{0,5})\\)");
  private static final int MAX_DECIMAL_DIGITS = 38;

  private TypeNames() {}

  static Field field(String name, String typeName) {
    String type = typeName.replace(" ", "").toLowerCase(Locale.ROOT);
    Matcher vector = VECTOR.matcher(type);
    if (vector.matches()) {
      ArrowType list = new ArrowType.FixedSizeList(Integer.parseInt(vector.group(1)));
      return new Field(name, FieldType.nullable(list), List.of(field("item", "float32")));
    }
    return Field.nullable(name, scalar(type));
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
      default -> decimal(type);
    };
  }

  private static ArrowType decimal(String type) {
    Matcher decimal = DECIMAL.matcher(type);
    if (!decimal.matches()) {
      throw new InvalidInputException("unknown type \"" + type + "\"; it is one of " + ALL);
    }
    int digits = Integer.parseInt(decimal.group(1));
    return new ArrowType.Decimal(
        digits, Integer.parseInt(decimal.group(2)), digits > MAX_DECIMAL_DIGITS ? 256 : 128);
  }
}
