package dev.tarn;

import static dev.tarn.testing.Fields.BINARY;
import static dev.tarn.testing.Fields.DOUBLE;
import static dev.tarn.testing.Fields.FLOAT;
import static dev.tarn.testing.Fields.INT;
import static dev.tarn.testing.Fields.LONG;
import static dev.tarn.testing.Fields.STRING;
import static dev.tarn.testing.Fields.field;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.tarn.testing.Fields;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class RowTest {
  private static final ArrowType MILLIS = new ArrowType.Timestamp(TimeUnit.MILLISECOND, "UTC");
  private static final ArrowType MONEY = new ArrowType.Decimal(5, 2, 128);
  private static final ArrowType HALF = new ArrowType.FloatingPoint(FloatingPointPrecision.HALF);
  private static final Field POINT =
      field("v", ArrowType.Struct.INSTANCE, Field.notNullable("x", INT), field("y", BINARY));

  private static Arguments same(ArrowType type, Object value) {
    return arguments(field("v", type), value, value);
  }

  static Stream<Arguments> fitting() {
    Row point = Row.builder().set("x", 1).set("y", new byte[] {2}).build();
    List<Row> points = Arrays.asList(point, null);
    return Stream.of(
        same(ArrowType.Bool.INSTANCE, true),
        same(new ArrowType.Int(8, true), -128),
        same(new ArrowType.Int(16, false), 65_535),
        same(new ArrowType.Int(32, false), 4_000_000_000L),
        same(new ArrowType.Int(64, false), new BigDecimal("18446744073709551615")),
        same(LONG, Long.MIN_VALUE),
        same(FLOAT, Float.NaN),
        same(DOUBLE, -0.0),
        same(STRING, "a\0😀"),
        same(ArrowType.LargeUtf8.INSTANCE, ""),
        same(new ArrowType.FixedSizeBinary(2), new byte[] {0, -1}),
        same(MONEY, new BigDecimal("-999.99")),
        same(new ArrowType.Decimal(70, 1, 256), new BigDecimal("9".repeat(69) + ".9")),
        same(new ArrowType.Date(DateUnit.DAY), LocalDate.of(1066, 10, 14)),
        same(new ArrowType.Date(DateUnit.MILLISECOND), LocalDate.of(1969, 12, 31)),
        same(new ArrowType.Time(TimeUnit.SECOND, 32), LocalTime.of(23, 59, 59)),
        same(new ArrowType.Time(TimeUnit.NANOSECOND, 64), LocalTime.MAX),
        same(MILLIS, Instant.ofEpochMilli(-1)),
        same(
            new ArrowType.Timestamp(TimeUnit.NANOSECOND, null),
            LocalDateTime.of(1900, 1, 1, 0, 0, 0, 1)),
        same(new ArrowType.Duration(TimeUnit.MICROSECOND), Duration.ofMillis(-1500)),
        arguments(field("v", LONG), 1, 1L),
        arguments(field("v", DOUBLE), 1, 1.0),
        arguments(field("v", FLOAT), 0.5, 0.5f),
        arguments(field("v", HALF), 0.1f, 0.099975586f),
        arguments(field("v", MONEY), 7, new BigDecimal("7.00")),
        arguments(
            field("v", MILLIS), OffsetDateTime.parse("1970-01-01T01:00+01:00"), Instant.EPOCH),
        arguments(Fields.vector("v", 2), List.of(1, 2.5), new float[] {1, 2.5f}),
        arguments(Fields.vector("v", 2), Arrays.asList(1f, null), Arrays.asList(1f, null)),
        arguments(
            field("v", ArrowType.List.INSTANCE, field("item", LONG)),
            new int[] {1, 2},
            List.of(1L, 2L)),
        arguments(field("v", ArrowType.List.INSTANCE, POINT), points, points),
        arguments(POINT, Map.of("x", 1), Row.builder().set("x", 1).set("y", null).build()),
        arguments(Fields.map("v", LONG, STRING), Map.of(1, "one"), Map.of(1L, "one")));
  }

  static Stream<Arguments> lossy() {
    return Stream.of(
        arguments(new ArrowType.Int(8, true), 128),
        arguments(new ArrowType.Int(64, false), -1),
        arguments(LONG, 1.5),
        arguments(LONG, new BigDecimal("1e999999999")),
        arguments(FLOAT, 16_777_217),
        arguments(DOUBLE, Long.MAX_VALUE),
        arguments(HALF, 1e9f),
        arguments(MONEY, new BigDecimal("0.001")),
        arguments(MONEY, 1000),
        arguments(MILLIS, Instant.ofEpochSecond(0, 1)),
        arguments(MILLIS, Instant.MAX.minusNanos(999_999_999)),
        arguments(MILLIS, LocalDateTime.of(2000, 1, 1, 0, 0)),
        arguments(MILLIS, 5),
        arguments(new ArrowType.FixedSizeBinary(2), new byte[3]),
        arguments(ArrowType.Null.INSTANCE, 1),
        arguments(STRING, new byte[1]));
  }

  private static Row row(long id, Object value) {
    return Row.builder().set("id", id).set("v", value).build();
  }

  private static Table tableOf(Field field) {
    return Samples.inMemory(new Schema(List.of(field("id", LONG), field)), List.of());
  }

  @ParameterizedTest
  @MethodSource("fitting")
  void aValueComesBackFromTheWalAndFromTheBase(Field field, Object written, Object read) {
    Table table = tableOf(field);
    table.ingest(List.of(row(-1, null), row(0, written), Row.of(Map.of("id", 1))));

    assertThat(table.get(0)).contains(row(0, read));
    table.mergeWal();
    assertThat(table.scan().rows()).containsExactly(row(-1, null), row(0, read), row(1, null));
    assertThat(table.get(0).orElseThrow()).hasSameHashCodeAs(row(0, read));
  }

  @ParameterizedTest
  @MethodSource("lossy")
  void aValueThatWouldChangeIsRefused(ArrowType type, Object value) {
    assertThatThrownBy(() -> tableOf(field("v", type)).ingest(List.of(row(0, value))))
        .isInstanceOf(SchemaMismatchException.class)
        .hasMessageContaining("column \"v\"");
  }

  @Test
  void gettersWidenAndSayWhatTheyFound() {
    Row row = Row.builder().set("small", 1).set("large", 1L << 40).set("none", null).build();

    assertThat(row.getLong("small")).isEqualTo(1);
    assertThat(row.getDouble("large")).isEqualTo(0x1p40);
    assertThat(row.getString("none")).isNull();
    assertThatThrownBy(() -> row.getInt("large"))
        .hasMessage("column \"large\" holds a Long, which can't be read as an int");
    assertThatThrownBy(() -> row.getLong("none")).hasMessageContaining("holds null");
    assertThatThrownBy(() -> row.get("other")).hasMessageContaining("only [small, large, none]");
  }
}
