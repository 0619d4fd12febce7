package dev.tarn;

import static dev.tarn.testing.Fields.BINARY;
import static dev.tarn.testing.Fields.DOUBLE;
import static dev.tarn.testing.Fields.INT;
import static dev.tarn.testing.Fields.LONG;
import static dev.tarn.testing.Fields.STRING;
import static dev.tarn.testing.Fields.field;
import static dev.tarn.testing.Fields.map;
import static dev.tarn.testing.Fields.vector;

import dev.tarn.testing.Folders;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * The table in the resource folder format-1: how it was written, and so what it holds. It has every
 * kind of file and field that format version 1 has. It is never written again, since its point is
 * that a later release reads it.
 */
final class FormatOne {
  static final int FIRST_ROWS = 1100;
  static final int LAST_APPENDED = 1133;
  static final int LAST_MERGED = 1137;
  static final int LAST_PENDING = 1139;
  static final int SET_ASIDE = 1140;

  /** Only these first rows have vectors and values of every type, which keeps the files small. */
  static final int FULL_ROWS = 48;

  private static final int DIMENSIONS = 4;

  private FormatOne() {}

  /** Long enough for the keys to fill more than one block. */
  static String key(long n) {
    return "k".repeat(50) + n;
  }

  static float[] point(long n) {
    return new float[] {n, n % 5, n % 7, 1};
  }

  static Metric metric(IndexType type) {
    return switch (type) {
      case IVF_SQ, IVF_HNSW_RQ -> Metric.COSINE;
      case IVF_PQ -> Metric.DOT;
      default -> Metric.L2;
    };
  }

  /** With the columns as they are at the end. */
  static Row row(long n) {
    Row.Builder row = Row.builder().set("id", key(n)).set("number", n);
    typed(n).forEach((column, value) -> row.set(column.getName(), n < FULL_ROWS ? value : null));
    return row.set("added", n >= FIRST_ROWS ? "new" : null).build();
  }

  private static Map<Field, Object> typed(long n) {
    Map<Field, Object> values = new LinkedHashMap<>();
    byte[] blob = new byte[n == 1 ? 70_000 : 3];
    Arrays.fill(blob, (byte) n);
    values.put(field("blob", BINARY), blob);
    values.put(field("flag", ArrowType.Bool.INSTANCE), n % 2 == 0);
    values.put(field("small", new ArrowType.Int(8, true)), (int) -n);
    values.put(field("real", DOUBLE), n / 4.0);
    values.put(field("price", new ArrowType.Decimal(20, 2, 128)), BigDecimal.valueOf(n * 101, 2));
    values.put(field("text", ArrowType.LargeUtf8.INSTANCE), "tárn " + n);
    values.put(field("day", new ArrowType.Date(DateUnit.DAY)), LocalDate.ofEpochDay(n));
    values.put(
        field("time", new ArrowType.Time(TimeUnit.NANOSECOND, 64)), LocalTime.ofNanoOfDay(n));
    values.put(
        field("instant", new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC")),
        Instant.ofEpochMilli(n));
    values.put(field("span", new ArrowType.Duration(TimeUnit.SECOND)), Duration.ofSeconds(n));
    values.put(field("list", ArrowType.List.INSTANCE, field("item", LONG)), Arrays.asList(n, null));
    values.put(map("map", STRING, LONG), Map.of("n", n));
    values.put(
        field("struct", ArrowType.Struct.INSTANCE, field("x", LONG)), Row.of(Map.of("x", n)));
    Stream.of(IndexType.values())
        .forEach(type -> values.put(vector(type.name(), DIMENSIONS), point(n)));
    return values;
  }

  private static List<Row> rows(long from, long to) {
    return LongStream.range(from, to).mapToObj(FormatOne::row).toList();
  }

  private static Row firstForm(long n) {
    Row.Builder row = Row.builder().set("id", key(n)).set("n", n).set("dropped", n == 0 ? 1 : null);
    typed(n).forEach((column, value) -> row.set(column.getName(), n < FULL_ROWS ? value : null));
    return row.build();
  }

  public static void main(String[] folder) throws IOException {
    List<Field> columns =
        new ArrayList<>(
            List.of(Field.notNullable("id", STRING), field("n", LONG), field("dropped", INT)));
    columns.addAll(typed(0).keySet());
    Input first =
        Input.rows(
            new Schema(columns),
            LongStream.range(0, FIRST_ROWS).mapToObj(FormatOne::firstForm).toList());
    Table table = Tarn.create(folder[0], first, "id", TableOptions.defaults().autoMerge(false));
    table.deleteKeys(List.of(key(3)));
    table.compact();
    table.createTag("old columns");
    table.renameColumn("n", "number");
    table.dropColumns("dropped");
    table.addColumns(field("added", STRING));
    for (IndexType type : IndexType.values()) {
      IndexModel model =
          table.trainIndex(
              type.name(),
              IndexOptions.of(type).metric(metric(type)).centroids(List.of(point(1), point(40))));
      table.commitIndex(
          model,
          List.of(table.buildIndexSegment(model, 0, 2), table.buildIndexSegment(model, 1, 2)));
    }
    long indexed = table.version();
    table.delete("number >= 0");
    table.restoreVersion(indexed);
    // Enough fragments for a list, and enough generations for an epoch.
    LongStream.range(FIRST_ROWS, LAST_APPENDED).forEach(n -> table.append(rows(n, n + 1)));
    try (TableWriter writer = table.writer()) {
      writer.write(rows(LAST_APPENDED, LAST_APPENDED + 1));
      table.commit(List.of(writer.finish())).once("stream", 7).append();
    }
    IntStream.range(0, 256).forEach(repeat -> table.ingest(rows(LAST_APPENDED + 1, LAST_MERGED)));
    table.mergeWal();
    table.ingest(rows(LAST_MERGED, LAST_MERGED + 1));
    table.deleteKeys(List.of(key(5)));
    table.cleanup(Duration.ZERO);
    table.ingest(rows(LAST_MERGED + 1, LAST_PENDING + 1));
    table.ingest(rows(SET_ASIDE, SET_ASIDE + 1));
    List<Path> generations = Folders.files(Path.of(folder[0], "wal"));
    Path last = generations.get(generations.size() - 1);
    Files.write(last, Arrays.copyOf(Files.readAllBytes(last), 200));
    table.setAsideCorruptGenerations();
  }
}
