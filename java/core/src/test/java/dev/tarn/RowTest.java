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

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.tarn.testing.Fields;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.FloatBuffer;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.Month;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Date;
import java.util.EnumSet;
import java.util.GregorianCalendar;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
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
import org.junit.jupiter.params.provider.ValueSource;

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

  private static Arguments becomes(ArrowType type, Object written, Object read) {
    return arguments(field("v", type), written, read);
  }

  /** Values of other types than their columns are read as, which a filter takes too. */
  @SuppressWarnings("JavaUtilDate")
  static Stream<Arguments> ordinary() {
    Instant precise = Instant.parse("2026-01-31T12:00:01.123456789Z");
    Instant inMillis = Instant.parse("2026-01-31T12:00:01.123Z");
    LocalDateTime local = LocalDateTime.parse("1969-12-31T23:59:59.999999999");
    ArrowType seconds = new ArrowType.Duration(TimeUnit.SECOND);
    ArrowType timeOfDay = new ArrowType.Time(TimeUnit.MILLISECOND, 32);
    Time noon = new Time(Time.valueOf("12:00:00").getTime() + 250);
    UUID id = new UUID(1, 2);
    return Stream.of(
        becomes(MILLIS, precise, inMillis),
        becomes(MILLIS, Instant.ofEpochSecond(0, -1), Instant.ofEpochMilli(-1)),
        becomes(MILLIS, precise.atZone(ZoneId.of("Asia/Tokyo")), inMillis),
        becomes(MILLIS, Date.from(precise), inMillis),
        becomes(MILLIS, GregorianCalendar.from(precise.atZone(ZoneOffset.UTC)), inMillis),
        becomes(
            new ArrowType.Timestamp(TimeUnit.NANOSECOND, "UTC"), Timestamp.from(precise), precise),
        becomes(new ArrowType.Timestamp(TimeUnit.SECOND, null), local, local.withNano(0)),
        becomes(new ArrowType.Time(TimeUnit.SECOND, 32), LocalTime.MAX, LocalTime.of(23, 59, 59)),
        becomes(timeOfDay, noon, LocalTime.parse("12:00:00.250")),
        becomes(
            new ArrowType.Date(DateUnit.DAY),
            java.sql.Date.valueOf("2026-01-31"),
            LocalDate.of(2026, 1, 31)),
        becomes(seconds, Duration.ofMillis(1999), Duration.ofSeconds(1)),
        becomes(seconds, Duration.ofMillis(-1999), Duration.ofSeconds(-1)),
        becomes(FLOAT, 0.1, 0.1f),
        // It lies halfway between two floats, and its shortest digits lie above that.
        becomes(FLOAT, 1 + 0x1p-24, 1f),
        becomes(FLOAT, 1e-300, 0f),
        becomes(FLOAT, new BigDecimal("0.1"), 0.1f),
        becomes(HALF, 0.1, 0.099975586f),
        becomes(HALF, 2049, 2048f),
        becomes(DOUBLE, new BigDecimal("0.1"), 0.1),
        becomes(DOUBLE, OptionalDouble.of(0.9765625123456789), 0.9765625123456789),
        becomes(DOUBLE, 1e300, 1e300),
        becomes(MONEY, 19.99, new BigDecimal("19.99")),
        becomes(LONG, -3.0, -3L),
        becomes(LONG, BigInteger.valueOf(Long.MIN_VALUE), Long.MIN_VALUE),
        becomes(LONG, new AtomicLong(Long.MAX_VALUE), Long.MAX_VALUE),
        becomes(LONG, OptionalLong.of(7), 7L),
        becomes(INT, OptionalInt.of(7), 7),
        becomes(INT, (short) 7, 7),
        becomes(STRING, id, "00000000-0000-0001-0000-000000000002"),
        becomes(STRING, ChronoUnit.DAYS, "DAYS"),
        becomes(STRING, CharBuffer.wrap("text"), "text"),
        becomes(STRING, 'c', "c"),
        becomes(STRING, Optional.of("some"), "some"),
        becomes(BINARY, ByteBuffer.wrap(new byte[] {1, 2, 3}, 1, 2), new byte[] {2, 3}));
  }

  static Stream<Arguments> ordinaryContainers() {
    Field vector = Fields.vector("v", 2);
    float[] rounded = {0.1f, 0.2f};
    return Stream.of(
        arguments(vector, new double[] {0.1, 0.2}, rounded),
        arguments(vector, List.of(0.1, new BigDecimal("0.2")), rounded),
        arguments(vector, FloatBuffer.wrap(rounded), rounded),
        arguments(vector, new long[] {16_777_217, -1}, new float[] {16_777_216, -1}),
        arguments(
            Columns.field("v", "list(string)"), EnumSet.of(DayOfWeek.MONDAY), List.of("MONDAY")),
        arguments(
            Columns.field("v", "list(int32)"),
            List.of(OptionalInt.empty()),
            Arrays.asList((Object) null)),
        arguments(Fields.map("v", STRING, FLOAT), Map.of(Month.MAY, 0.1), Map.of("MAY", 0.1f)),
        arguments(field("v", STRING), Optional.empty(), null));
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
        arguments(FLOAT, 1e39),
        arguments(DOUBLE, new BigDecimal("1e400")),
        arguments(LONG, Double.NaN),
        arguments(LONG, 0x1p63),
        arguments(MONEY, 0.1 + 0.2),
        arguments(
            new ArrowType.Timestamp(TimeUnit.NANOSECOND, "UTC"),
            Instant.parse("2300-01-01T00:00:00Z")),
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
  @MethodSource({"fitting", "ordinary", "ordinaryContainers"})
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

  @ParameterizedTest
  @MethodSource("ordinary")
  void aValueFindsTheRowThatItWasWrittenTo(Field field, Object written, Object read) {
    Table table = tableOf(field);
    table.append(List.of(row(0, written), row(1, null), row(2, null)));
    table.update().set("v", written).where("id = 1").run();
    table.update().compute("v", "?", written).where("id = 2").run();

    assertThat(table.scan().where("v = ?", written).rows())
        .containsExactly(row(0, read), row(1, read), row(2, read));
    assertThat(table.count("v IN (?)", List.of(written))).isEqualTo(3);
    assertThat(table.count("v <> ?", written)).isZero();
  }

  @Test
  void aRangeOfTimesIsExact() {
    Table table = tableOf(field("v", MILLIS));
    table.append(List.of(row(0, Instant.EPOCH)));

    assertThat(table.count("v < ?", Instant.EPOCH.plusNanos(1))).isOne();
    assertThat(table.count("v >= ?", Instant.EPOCH.plusNanos(1))).isZero();
    assertThat(table.count("v = TIMESTAMP '1970-01-01 00:00:00.0001'")).isZero();
  }

  static Stream<Arguments> keys() {
    return Stream.of(
        arguments(STRING, UUID.randomUUID()),
        arguments(STRING, Month.MAY),
        arguments(LONG, BigInteger.TEN),
        arguments(LONG, new BigDecimal("10.0")),
        arguments(BINARY, ByteBuffer.wrap(new byte[] {1})));
  }

  @ParameterizedTest
  @MethodSource("keys")
  void whatIsWrittenAsAKeyServesAsOne(ArrowType type, Object key) {
    Table table =
        Samples.inMemory(
            new Schema(List.of(field("id", type))), List.of(Row.of(Map.of("id", key))));

    assertThat(table.get(key)).isPresent();
    assertThat(table.getAll(List.of(key))).singleElement().matches(Optional::isPresent);
    assertThat(table.count("id = ?", key)).isOne();
    assertThat(table.deleteKeys(Set.of(key)).deleted()).isOne();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "string",
        "binary",
        "boolean",
        "int32",
        "int64",
        "float32",
        "float64",
        "date",
        "timestamp",
        "local_timestamp",
        "decimal(9,2)",
        "vector(3)",
        "list(list(timestamp))"
      })
  void anErrorNamesATypeAsColumnsSpellsIt(String type) {
    Table table = tableOf(Columns.field("v", type));

    assertThatThrownBy(() -> table.ingest(List.of(row(0, Duration.ZERO))))
        .hasMessageEndingWith("column \"v\": " + type + " can't hold this Duration");
  }

  @ParameterizedTest
  @MethodSource({"fitting", "ordinary", "ordinaryContainers"})
  void jacksonWritesThePlainMapOfAnyRow(Field field, Object written, Object read)
      throws IOException {
    ObjectMapper jackson = new ObjectMapper();
    for (Object value : Arrays.asList(written, read)) {
      String json = jackson.writeValueAsString(row(0, value).toPlainMap());
      assertThat(jackson.readTree(json).fieldNames()).toIterable().containsExactly("id", "v");
    }
  }

  @Test
  void aPlainMapIsPlainAtEveryDepth() throws IOException {
    Row visit = Row.builder().set("at", Instant.EPOCH).set("for", Duration.ofMinutes(90)).build();
    Row row =
        Row.builder()
            .set("visits", Map.of(LocalDate.of(2026, 1, 31), Arrays.asList(visit, null)))
            .set("local", LocalDateTime.of(2026, 1, 31, 12, 0))
            .set("opens", LocalTime.NOON)
            .set("vector", new float[] {0.1f, 2})
            .set("blobs", Map.of(new byte[] {1}, new byte[] {2}))
            .set("price", new BigDecimal("1.50"))
            .build();

    assertThat(new ObjectMapper().writeValueAsString(row.toPlainMap()))
        .isEqualTo(
            """
            {"visits":{"2026-01-31":[{"at":"1970-01-01T00:00:00Z","for":"PT1H30M"},null]},\
            "local":"2026-01-31T12:00:00","opens":"12:00:00","vector":[0.1,2.0],\
            "blobs":{"AQ==":"Ag=="},"price":1.50}""");
    assertThat(row.toPlainMap()).containsEntry("vector", List.of(0.1f, 2f));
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
