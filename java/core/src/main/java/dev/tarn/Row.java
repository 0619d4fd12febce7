package dev.tarn;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Named values, of which any may be null. Rows need no Arrow allocator and no JVM flags.
 *
 * <table>
 *   <caption>What a column is read as</caption>
 *   <tr><td>boolean<td>{@code Boolean}
 *   <tr><td>int8, int16, int32, uint8, uint16<td>{@code Integer}
 *   <tr><td>int64, uint32<td>{@code Long}
 *   <tr><td>decimal, uint64<td>{@code BigDecimal}
 *   <tr><td>float16, float32<td>{@code Float}
 *   <tr><td>float64<td>{@code Double}
 *   <tr><td>string, binary<td>{@code String}, {@code byte[]}
 *   <tr><td>date, time, duration<td>{@code LocalDate}, {@code LocalTime}, {@code Duration}
 *   <tr><td>timestamp<td>{@code Instant} with a zone, {@code LocalDateTime} without
 *   <tr><td>fixed-size list of float16 or float32<td>{@code float[]}, unless an element is null
 *   <tr><td>other list, map, struct<td>{@code List}, {@code Map}, {@code Row}
 * </table>
 *
 * <p>A column takes the type that it is read as, and those below. So do keys and the parameters of
 * a filter. An empty {@code Optional} is null, and so is a nullable column that a row leaves out.
 *
 * <table>
 *   <caption>What else a column takes</caption>
 *   <tr><td>string<td>any {@code CharSequence}, a {@code Character}, a {@code UUID}, an enum by its name
 *   <tr><td>binary<td>the remaining bytes of a {@code ByteBuffer} or an {@code InputStream}, the content of a {@code Path} or a {@code File}
 *   <tr><td>integer, decimal<td>any {@code Number} that it holds exactly, such as {@code 3.0} or {@code 19.99}
 *   <tr><td>float<td>any {@code Number}
 *   <tr><td>timestamp with a zone<td>{@code OffsetDateTime}, {@code ZonedDateTime}, {@code Calendar}, {@code java.util.Date}, {@code java.sql.Timestamp}
 *   <tr><td>date, time<td>{@code java.sql.Date}, {@code java.sql.Time}
 *   <tr><td>vector, list<td>any array or {@code Collection}, a {@code FloatBuffer}
 *   <tr><td>struct<td>a {@code Map} by field name
 * </table>
 *
 * <p>A stream or a file goes through a temporary file, and never through the heap. Each write reads
 * it anew, and leaves a stream open.
 *
 * <p>Two kinds of value are rounded. A number becomes the nearest float of its column, as in an
 * import; but outside a vector, an integer that float32 or float64 would change is refused. A time
 * or duration is cut to its column's unit, as by {@code truncatedTo}. A value that is too large for
 * its column is always a {@link SchemaMismatchException}.
 *
 * <p>A row doesn't copy the arrays and collections that it is given or gives.
 */
public final class Row {
  private final List<String> columns;
  private final @Nullable Object[] values;

  Row(List<String> columns, @Nullable Object[] values) {
    this.columns = columns;
    this.values = values;
  }

  public static Row of(Map<String, ?> values) {
    Builder row = builder();
    values.forEach(row::set);
    return row.build();
  }

  public static Builder builder() {
    return new Builder();
  }

  public List<String> columns() {
    return columns;
  }

  /**
   * Returns the column's value. This and every other getter throws {@link InvalidInputException} if
   * the row lacks the column.
   */
  public @Nullable Object get(String column) {
    int position = columns.indexOf(column);
    if (position < 0) {
      throw new InvalidInputException("the row has no column \"" + column + "\", only " + columns);
    }
    return values[position];
  }

  /** Returns the value as a {@code type}, or null. */
  public <T> @Nullable T get(String column, Class<T> type) {
    Object value = get(column);
    if (value != null && !type.isInstance(value)) {
      throw wrongType(column, type.getSimpleName());
    }
    return type.cast(value);
  }

  public boolean isNull(String column) {
    return get(column) == null;
  }

  public @Nullable String getString(String column) {
    return get(column, String.class);
  }

  public byte @Nullable [] getBytes(String column) {
    return get(column, byte[].class);
  }

  public @Nullable Instant getInstant(String column) {
    return get(column, Instant.class);
  }

  /** Returns a vector, or any list of floats. */
  public float @Nullable [] getFloats(String column) {
    if (!(get(column) instanceof List<?> list)) {
      return get(column, float[].class);
    }
    float[] floats = new float[list.size()];
    for (int at = 0; at < floats.length; at++) {
      if (!(list.get(at) instanceof Float number)) {
        throw wrongType(column, "a list of floats");
      }
      floats[at] = number;
    }
    return floats;
  }

  /** Like the other getters of primitives, this throws {@link InvalidInputException} on a null. */
  public boolean getBoolean(String column) {
    if (get(column) instanceof Boolean flag) {
      return flag;
    }
    throw wrongType(column, "a boolean");
  }

  public int getInt(String column) {
    long number = getLong(column);
    if (number != (int) number) {
      throw wrongType(column, "an int");
    }
    return (int) number;
  }

  public long getLong(String column) {
    Object value = get(column);
    if (value instanceof BigDecimal decimal && decimal.scale() == 0) {
      value = decimal.unscaledValue();
    }
    if (value instanceof Long
        || value instanceof Integer
        || value instanceof Short
        || value instanceof Byte
        || (value instanceof BigInteger integer && integer.bitLength() < Long.SIZE)) {
      return ((Number) value).longValue();
    }
    throw wrongType(column, "a long");
  }

  public float getFloat(String column) {
    if (get(column) instanceof Float number) {
      return number;
    }
    throw wrongType(column, "a float");
  }

  /** Returns the double nearest to any number. */
  public double getDouble(String column) {
    if (get(column) instanceof Number number) {
      return number.doubleValue();
    }
    throw wrongType(column, "a number");
  }

  /** Returns the values by name, in order. */
  public Map<String, @Nullable Object> toMap() {
    Map<String, @Nullable Object> map = new LinkedHashMap<>();
    forEach(map::put);
    return Collections.unmodifiableMap(map);
  }

  /**
   * Like {@link #toMap}, for JSON libraries: at every depth it holds only maps with string keys,
   * lists, strings, numbers, booleans and nulls. A struct is a map, a vector is a list, bytes are
   * Base64, and times and durations are ISO 8601 text.
   */
  public Map<String, @Nullable Object> toPlainMap() {
    return JavaValues.plainMap(toMap(), 0);
  }

  void forEach(BiConsumer<String, @Nullable Object> action) {
    for (int position = 0; position < values.length; position++) {
      action.accept(columns.get(position), values[position]);
    }
  }

  /** Rows are equal if they have the same columns, in any order, with equal values and arrays. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Row row
        && columns.size() == row.columns.size()
        && columns.stream()
            .allMatch(column -> row.columns.contains(column) && same(get(column), row.get(column)));
  }

  @Override
  public int hashCode() {
    int hash = 0;
    for (int position = 0; position < values.length; position++) {
      Object value = values[position];
      // The hash of a collection would depend on the identity of arrays in it.
      boolean isCollection = value instanceof List || value instanceof Map;
      hash +=
          Arrays.deepHashCode(new Object[] {columns.get(position), isCollection ? null : value});
    }
    return hash;
  }

  @Override
  public String toString() {
    StringJoiner text = new StringJoiner(", ", "{", "}");
    forEach((column, value) -> text.add(column + "=" + describe(value)));
    return text.toString();
  }

  private static String describe(@Nullable Object value) {
    if (value instanceof byte[] bytes) {
      return "<" + bytes.length + " bytes>";
    }
    return value instanceof float[] floats ? Arrays.toString(floats) : String.valueOf(value);
  }

  private static boolean same(@Nullable Object a, @Nullable Object b) {
    if (a instanceof List<?> left && b instanceof List<?> right) {
      var others = right.iterator();
      return left.size() == right.size()
          && left.stream().allMatch(item -> same(item, others.next()));
    }
    if (a instanceof Map<?, ?> left && b instanceof Map<?, ?> right) {
      return left.keySet().equals(right.keySet())
          && left.keySet().stream().allMatch(key -> same(left.get(key), right.get(key)));
    }
    return Objects.deepEquals(a, b);
  }

  private InvalidInputException wrongType(String column, String wanted) {
    Object value = get(column);
    String found = value == null ? "null" : "a " + value.getClass().getSimpleName();
    return new InvalidInputException(
        "column \"" + column + "\" holds " + found + ", which can't be read as " + wanted);
  }

  /** Collects a row's values. Setting a column again replaces its value. */
  public static final class Builder {
    private final Map<String, @Nullable Object> values = new LinkedHashMap<>();

    private Builder() {}

    public Builder set(String column, @Nullable Object value) {
      values.put(Objects.requireNonNull(column, "column"), value);
      return this;
    }

    public Row build() {
      return new Row(List.copyOf(values.keySet()), values.values().toArray());
    }
  }
}
