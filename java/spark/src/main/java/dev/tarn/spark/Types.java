package dev.tarn.spark;

import dev.tarn.InvalidInputException;
import dev.tarn.SchemaMismatchException;
import dev.tarn.UnsupportedException;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DayTimeIntervalType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Spark's types and Arrow's. docs/spark.md has the table. */
final class Types {
  private static final Map<DataType, ArrowType> PLAIN =
      Map.ofEntries(
          Map.entry(DataTypes.NullType, ArrowType.Null.INSTANCE),
          Map.entry(DataTypes.BooleanType, ArrowType.Bool.INSTANCE),
          Map.entry(DataTypes.ByteType, new ArrowType.Int(8, true)),
          Map.entry(DataTypes.ShortType, new ArrowType.Int(16, true)),
          Map.entry(DataTypes.IntegerType, new ArrowType.Int(32, true)),
          Map.entry(DataTypes.LongType, new ArrowType.Int(64, true)),
          Map.entry(
              DataTypes.FloatType, new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE)),
          Map.entry(
              DataTypes.DoubleType, new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE)),
          Map.entry(DataTypes.StringType, ArrowType.Utf8.INSTANCE),
          Map.entry(DataTypes.BinaryType, ArrowType.Binary.INSTANCE),
          Map.entry(DataTypes.DateType, new ArrowType.Date(DateUnit.DAY)),
          Map.entry(DataTypes.TimestampType, new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC")),
          Map.entry(
              DataTypes.TimestampNTZType, new ArrowType.Timestamp(TimeUnit.MICROSECOND, null)),
          Map.entry(
              DataTypes.createDayTimeIntervalType(), new ArrowType.Duration(TimeUnit.MICROSECOND)));

  private Types() {}

  /** As Spark does, it ignores case where no name is exact. */
  static StructField find(StructType columns, String name) {
    return Stream.of(columns.fields())
        .filter(column -> column.name().equalsIgnoreCase(name))
        .min(Comparator.comparing(column -> !column.name().equals(name)))
        .orElseThrow(
            () ->
                new InvalidInputException(
                    "there is no column \"" + name + "\" among " + List.of(columns.fieldNames())));
  }

  static Schema toArrow(StructType columns, Map<String, Long> vectors) {
    Map<String, Long> dimensions = new HashMap<>();
    vectors.forEach((name, count) -> dimensions.put(find(columns, name).name(), count));
    return new Schema(
        Stream.of(columns.fields())
            .map(column -> toArrow(column, dimensions.get(column.name())))
            .toList());
  }

  static Field toArrow(StructField column, @Nullable Long dimensions) {
    Field field = toArrow(column.name(), column.dataType(), column.nullable(), column.name());
    if (dimensions == null) {
      return field;
    }
    if (!(column.dataType() instanceof ArrayType array)
        || !Set.of(DataTypes.FloatType, DataTypes.DoubleType).contains(array.elementType())) {
      throw new SchemaMismatchException(
          "column \""
              + column.name()
              + "\" is "
              + column.dataType().simpleString()
              + ", but a vector is array<float>");
    }
    return field(
        field.getName(),
        field.isNullable(),
        new ArrowType.FixedSizeList((int) Math.min(dimensions, Integer.MAX_VALUE)),
        field.getChildren());
  }

  private static Field toArrow(String name, DataType type, boolean isNullable, String column) {
    if (type instanceof ArrayType array) {
      return field(
          name,
          isNullable,
          ArrowType.List.INSTANCE,
          List.of(toArrow("item", array.elementType(), true, column)));
    } else if (type instanceof MapType map) {
      var parts =
          List.of(
              toArrow("key", map.keyType(), false, column),
              toArrow("value", map.valueType(), true, column));
      return field(
          name,
          isNullable,
          new ArrowType.Map(false),
          List.of(field("entries", false, ArrowType.Struct.INSTANCE, parts)));
    } else if (type instanceof StructType struct && !struct.isEmpty()) {
      var parts =
          Stream.of(struct.fields())
              .map(part -> toArrow(part.name(), part.dataType(), true, column));
      return field(name, isNullable, ArrowType.Struct.INSTANCE, parts.toList());
    } else if (type instanceof DecimalType decimal) {
      return field(
          name,
          isNullable,
          new ArrowType.Decimal(decimal.precision(), decimal.scale(), 128),
          List.of());
    }
    ArrowType plain =
        PLAIN.get(
            type instanceof DayTimeIntervalType ? DataTypes.createDayTimeIntervalType() : type);
    if (plain == null) {
      throw new UnsupportedException(
          "column \"" + column + "\" has the type " + type.sql() + ", which Tarn can't store");
    }
    return field(name, isNullable, plain, List.of());
  }

  private static Field field(
      String name, boolean isNullable, ArrowType type, List<Field> children) {
    return new Field(name, new FieldType(isNullable, type, null), children);
  }

  static StructType toSpark(Schema schema) {
    return toSpark(schema.getFields());
  }

  private static StructType toSpark(List<Field> fields) {
    return DataTypes.createStructType(
        fields.stream()
            .map(
                field ->
                    DataTypes.createStructField(
                        field.getName(), toSpark(field), field.isNullable()))
            .toList());
  }

  static DataType toSpark(Field field) {
    ArrowType type = field.getType();
    List<Field> parts = field.getChildren();
    return switch (type.getTypeID()) {
      case Null -> DataTypes.NullType;
      case Bool -> DataTypes.BooleanType;
      case Int -> integer((ArrowType.Int) type);
      case FloatingPoint ->
          ((ArrowType.FloatingPoint) type).getPrecision() == FloatingPointPrecision.DOUBLE
              ? DataTypes.DoubleType
              : DataTypes.FloatType;
      case Decimal -> decimal(field.getName(), (ArrowType.Decimal) type);
      case Utf8, LargeUtf8 -> DataTypes.StringType;
      case Binary, LargeBinary, FixedSizeBinary -> DataTypes.BinaryType;
      case Date -> DataTypes.DateType;
      case Time -> DataTypes.LongType;
      case Timestamp ->
          ((ArrowType.Timestamp) type).getTimezone() == null
              ? DataTypes.TimestampNTZType
              : DataTypes.TimestampType;
      case Duration -> DataTypes.createDayTimeIntervalType();
      case List, LargeList, FixedSizeList -> DataTypes.createArrayType(toSpark(parts.get(0)));
      case Map ->
          DataTypes.createMapType(
              toSpark(parts.get(0).getChildren().get(0)),
              toSpark(parts.get(0).getChildren().get(1)));
      case Struct -> toSpark(parts);
      default -> throw unreadable(field.getName(), type);
    };
  }

  /**
   * Whether Spark sees each value as it is stored, so that a comparison gives the same on both
   * sides.
   */
  static boolean isSeenExactly(ArrowType type) {
    return switch (type.getTypeID()) {
      case Timestamp -> ((ArrowType.Timestamp) type).getUnit() != TimeUnit.NANOSECOND;
      case Duration -> ((ArrowType.Duration) type).getUnit() != TimeUnit.NANOSECOND;
      case Date -> ((ArrowType.Date) type).getUnit() == DateUnit.DAY;
      case FloatingPoint ->
          ((ArrowType.FloatingPoint) type).getPrecision() != FloatingPointPrecision.HALF;
      case Time -> false;
      default -> true;
    };
  }

  private static DataType integer(ArrowType.Int type) {
    return switch (type.getIsSigned() ? type.getBitWidth() : 2 * type.getBitWidth()) {
      case 8 -> DataTypes.ByteType;
      case 16 -> DataTypes.ShortType;
      case 32 -> DataTypes.IntegerType;
      case 64 -> DataTypes.LongType;
      default -> DataTypes.createDecimalType(20, 0);
    };
  }

  private static DataType decimal(String name, ArrowType.Decimal type) {
    if (type.getPrecision() > DecimalType.MAX_PRECISION() || type.getScale() < 0) {
      throw unreadable(name, type);
    }
    return DataTypes.createDecimalType(type.getPrecision(), type.getScale());
  }

  private static UnsupportedException unreadable(String name, ArrowType type) {
    return new UnsupportedException(
        "column \"" + name + "\" has the type " + type + ", which Spark lacks");
  }
}
