package dev.tarn;

import static dev.tarn.testing.Fields.LONG;
import static dev.tarn.testing.Fields.STRING;
import static dev.tarn.testing.Fields.field;

import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * The tables in the resource folder format-1-misleading, whose files mislead other programs.
 * Release 0.1 wrote them, and no later release can.
 */
final class MisleadingTables {
  static final int TIME_ROWS = 5;

  private static final ArrowType DATE64 = new ArrowType.Date(DateUnit.MILLISECOND);
  private static final ArrowType TIME32 = new ArrowType.Time(TimeUnit.SECOND, 32);

  /** The types of time that Parquet lacks, alone and nested. */
  static final Schema TIMES =
      new Schema(
          List.of(
              field("id", LONG),
              field("seen", new ArrowType.Timestamp(TimeUnit.SECOND, "UTC")),
              field("day", DATE64),
              field("opens", TIME32),
              field("days", ArrowType.List.INSTANCE, field("item", DATE64)),
              field(
                  "visit",
                  ArrowType.Struct.INSTANCE,
                  field("began", new ArrowType.Timestamp(TimeUnit.SECOND, null)))));

  private MisleadingTables() {}

  static List<Row> times(long from, long to) {
    return LongStream.range(from, to).mapToObj(MisleadingTables::timeRow).toList();
  }

  private static Row timeRow(long n) {
    return Row.builder()
        .set("id", n)
        .set("seen", Instant.ofEpochSecond(n - 1))
        .set("day", LocalDate.ofEpochDay(n - 1))
        .set("opens", LocalTime.of(9, 30).plusSeconds(n))
        .set("days", Arrays.asList(LocalDate.of(2026, 1, 31), null))
        .set("visit", Row.of(Map.of("began", LocalDateTime.of(2026, 1, 31, 12, 0).plusSeconds(n))))
        .build();
  }

  public static void main(String[] folder) {
    Input times = Input.rows(TIMES, times(0, TIME_ROWS));
    Tarn.create(folder[0] + "/times", times, "id", TableOptions.defaults()).close();

    // The only file has the column "secret". The table lacks it, under the same schema revision.
    try (Table table = Tarn.create(folder[0] + "/revision", Columns.schema("id int64"), null)) {
      table.addColumns(field("secret", STRING));
      try (TableWriter writer = table.writer()) {
        writer.write(List.of(Row.of(Map.of("id", 1, "secret", "hidden"))));
        StagedWrite staged = writer.finish();
        table.restoreVersion(1);
        table.addColumns(field("note", STRING));
        table.commit(List.of(staged)).append();
      }
    }
  }
}
