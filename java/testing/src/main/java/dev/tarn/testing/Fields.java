package dev.tarn.testing;

import java.util.List;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/** Short ways to write Arrow fields. */
public final class Fields {
  public static final ArrowType STRING = ArrowType.Utf8.INSTANCE;
  public static final ArrowType BINARY = ArrowType.Binary.INSTANCE;
  public static final ArrowType INT = new ArrowType.Int(32, true);
  public static final ArrowType LONG = new ArrowType.Int(64, true);
  public static final ArrowType FLOAT = new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE);
  public static final ArrowType DOUBLE = new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);

  private Fields() {}

  public static Field field(String name, ArrowType type, Field... children) {
    return new Field(name, FieldType.nullable(type), List.of(children));
  }

  public static Field vector(String name, int dimensions) {
    return field(name, new ArrowType.FixedSizeList(dimensions), field("item", FLOAT));
  }

  public static Field map(String name, ArrowType key, ArrowType value) {
    List<Field> parts = List.of(Field.notNullable("key", key), field("value", value));
    return field(
        name,
        new ArrowType.Map(false),
        new Field("entries", FieldType.notNullable(ArrowType.Struct.INSTANCE), parts));
  }
}
