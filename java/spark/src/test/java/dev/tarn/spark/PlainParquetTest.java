package dev.tarn.spark;

import static dev.tarn.testing.Fields.LONG;
import static dev.tarn.testing.Fields.field;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tarn.DataFile;
import dev.tarn.Input;
import dev.tarn.Row;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import dev.tarn.Tarn;
import java.time.Instant;
import java.time.LocalTime;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.sql.Dataset;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** What docs/spark.md says of giving a table's files to Spark's own Parquet reader. */
class PlainParquetTest extends OnSpark {
  static Stream<Arguments> typesThatSparksReaderLacks() {
    return Stream.of(
        Arguments.of(new ArrowType.Timestamp(TimeUnit.NANOSECOND, "UTC"), Instant.EPOCH),
        Arguments.of(new ArrowType.Time(TimeUnit.NANOSECOND, 64), LocalTime.NOON),
        Arguments.of(new ArrowType.Time(TimeUnit.MICROSECOND, 64), LocalTime.NOON),
        Arguments.of(new ArrowType.Time(TimeUnit.MILLISECOND, 32), LocalTime.NOON),
        Arguments.of(new ArrowType.FloatingPoint(FloatingPointPrecision.HALF), 1.5f));
  }

  @ParameterizedTest
  @MethodSource("typesThatSparksReaderLacks")
  void aColumnThatItLacksIsLeftOutOrReadByTheConnector(ArrowType type, Object value) {
    Schema schema = new Schema(List.of(field("id", LONG), field("odd", type)));
    Input rows = Input.rows(schema, List.of(Row.of(Map.of("id", 7, "odd", value))));
    try (Table table = Tarn.create(uri(), rows, "id", TableOptions.defaults())) {
      String[] files = table.files().stream().map(DataFile::uri).toArray(String[]::new);

      Dataset<?> others = spark.read().schema("id BIGINT").parquet(files);
      if (type instanceof ArrowType.FloatingPoint && spark.version().startsWith("3.")) {
        // Its Parquet library is older than float16, and fails on the file's footer.
        assertThatThrownBy(others::collectAsList).hasStackTraceContaining("LogicalType");
      } else {
        assertThatThrownBy(() -> spark.read().parquet(files).collectAsList())
            .satisfiesAnyOf(
                error -> assertThat(error).hasStackTraceContaining("Illegal Parquet type"),
                error -> assertThat(error).hasStackTraceContaining("UNSUPPORTED_TIME_TYPE"));
        assertThat(shown(others.toDF())).containsExactly("7");
      }
      assertThat(read().first().isNullAt(1)).isFalse();
    }
  }
}
