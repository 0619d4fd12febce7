package dev.tarn;

import static dev.tarn.testing.Fields.BINARY;
import static dev.tarn.testing.Fields.LONG;
import static dev.tarn.testing.Fields.field;
import static dev.tarn.testing.Fields.vector;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VarBinaryVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;

/**
 * Each limit of docs/guarantees.md can be reached, and what passes it is refused before it takes
 * the memory.
 */
class LimitsTest {
  private static Table tableOf(List<Field> columns) {
    return Samples.inMemory(
        new Schema(Stream.concat(Stream.of(field("id", LONG)), columns.stream()).toList()),
        List.of());
  }

  private static List<Field> many(int count, Function<String, Field> make) {
    return IntStream.range(0, count).mapToObj(number -> make.apply("c" + number)).toList();
  }

  private static Field nested(int depth) {
    return depth == 0
        ? field("leaf", LONG)
        : field("list", ArrowType.List.INSTANCE, nested(depth - 1));
  }

  private static List<Row> keys(int count) {
    return LongStream.range(0, count).mapToObj(id -> Row.of(Map.of("id", id))).toList();
  }

  private static void assertRefused(Runnable call, String text) {
    assertThatThrownBy(call::run)
        .isInstanceOfAny(InvalidInputException.class, UnsupportedException.class)
        .hasMessageContaining(text);
  }

  @Test
  void columnsDimensionsAndNesting() {
    for (var largest :
        List.of(many(8191, name -> field(name, LONG)), List.of(vector("v", 65_536), nested(24)))) {
      Table table = tableOf(largest);
      table.append(keys(1));
      assertThat(table.get(0).orElseThrow().columns()).hasSize(1 + largest.size());
    }
    assertRefused(() -> tableOf(many(8192, name -> field(name, LONG))), "at most 8192 columns");
    assertRefused(
        () -> tableOf(List.of(vector("v", Integer.MAX_VALUE))), "at most 65536 dimensions");
    assertRefused(() -> tableOf(List.of(nested(25))), "at most 24 deep");
    assertRefused(() -> tableOf(many(64, name -> vector(name, 65_536))), "at most 16 MiB");
    assertRefused(
        () -> tableOf(List.of()).addColumns(field("wide", new ArrowType.FixedSizeBinary(1 << 30))),
        "at most 16 MiB");
  }

  @Test
  void nullVectorsCountAtTheirFullSize() {
    Table table = tableOf(List.of());
    table.append(keys(100_000));
    table.addColumns(vector("v", 65_536));

    try (var allocator = new RootAllocator();
        var reader = table.scan().toArrow(allocator)) {
      assertThat(reader.loadNextBatch()).isTrue();
      assertThat(reader.getVectorSchemaRoot().getRowCount()).isEqualTo(15);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    assertRefused(() -> table.getAll(LongStream.range(0, 100_000).boxed().toList()), "over 2 GiB");
    assertRefused(() -> table.append(keys(100_000)), "over 2 GiB");
    assertRefused(() -> table.ingest(keys(1100)), "at most 256 MiB");
  }

  @Test
  void aRowThatIsAskedForManyTimesCountsEachTime() {
    Table table = tableOf(List.of(field("blob", ArrowType.LargeBinary.INSTANCE)));
    table.append(List.of(Row.of(Map.of("id", 1, "blob", new byte[4 << 20]))));

    assertThat(table.getAll(Collections.nCopies(3, 1))).hasSize(3);
    assertRefused(() -> table.getAll(Collections.nCopies(100_000, 1)), "over 2 GiB");
  }

  @Test
  void aRowOfOverAGibibyte() {
    Table table = tableOf(List.of(field("blob", BINARY)));
    try (var allocator = new RootAllocator()) {
      ArrowReader reader =
          new ArrowReader(allocator) {
            @Override
            public boolean loadNextBatch() throws IOException {
              var ids = (BigIntVector) getVectorSchemaRoot().getVector("id");
              var blobs = (VarBinaryVector) getVectorSchemaRoot().getVector("blob");
              ids.setSafe(0, 1);
              // Memory that is never touched.
              blobs.allocateNew(1200L << 20, 1);
              blobs.setIndexDefined(0);
              blobs.setValueLengthSafe(0, 1200 << 20);
              getVectorSchemaRoot().setRowCount(1);
              return true;
            }

            @Override
            public long bytesRead() {
              return 0;
            }

            @Override
            protected void closeReadSource() {}

            @Override
            protected Schema readSchema() {
              return table.schema();
            }
          };
      assertRefused(() -> table.append(Input.arrow(reader, allocator)), "at most 1088 MiB");
    }
  }

  @Test
  void keysAndNeighbours() {
    Table table = Samples.inMemory(3);
    table.append(List.of(Row.of(Map.of("id", "k".repeat(4096)))));
    assertRefused(
        () -> table.ingest(List.of(Row.of(Map.of("id", "k".repeat(4097))))),
        "longer than 4096 bytes");

    Search search = table.search("vector", new float[2]);
    assertThat(search.limit(1 << 22).rows()).hasSize(3);
    assertRefused(() -> search.limit(1 << 22).refine(2).rows(), "at most 4194304");
  }
}
