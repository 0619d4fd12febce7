package dev.tarn;

import static dev.tarn.Samples.row;
import static dev.tarn.Samples.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tarn.testing.Fields;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.Schema;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BadInputTest {
  private final Table table = Samples.inMemory(3);

  @AfterEach
  void nothingChanged() {
    assertThat(table.scan().rows()).containsExactlyElementsOf(rows(0, 3));
    assertThat(table.version()).isEqualTo(1);
  }

  private static void assertRefused(
      ThrowingCallable call, Class<? extends TarnException> type, String text) {
    assertThatThrownBy(call).isExactlyInstanceOf(type).hasMessageContaining(text);
  }

  private void assertRowRefused(Row bad, Class<? extends TarnException> type, String text) {
    assertRefused(() -> table.ingest(List.of(row(7), bad)), type, text);
    assertRefused(() -> table.append(List.of(row(7), bad)), type, text);
  }

  private static Row rowWith(String column, Object value) {
    return Row.builder().set("id", "new").set(column, value).build();
  }

  @Test
  void rowsThatDoNotFit() {
    assertRowRefused(
        rowWith("vectr", new float[2]), SchemaMismatchException.class, "did you mean \"vector\"?");
    assertRowRefused(
        rowWith("vector", new float[3]), SchemaMismatchException.class, "can't hold 3 floats");
    assertRowRefused(
        rowWith("vector", new double[] {1e39, 0}),
        SchemaMismatchException.class,
        "float32 can't hold the number 1e39");
    assertRowRefused(
        rowWith("n", "seven"),
        SchemaMismatchException.class,
        "column \"n\": int64 can't hold a string");
    assertRowRefused(rowWith("n", new Object()), InvalidInputException.class, "java.lang.Object");
    List<Object> cycle = new ArrayList<>();
    cycle.add(cycle);
    assertRowRefused(rowWith("n", cycle), InvalidInputException.class, "nest");
  }

  @Test
  void keysThatAreNullRepeatedOrMalformed() {
    assertRowRefused(
        rowWith("id", null), SchemaMismatchException.class, "\"id\" is missing or null");
    assertRowRefused(row(7), DuplicateKeyException.class, "key \"row-7\" is given more than once");
    assertRowRefused(
        rowWith("id", "x".repeat(5000)), InvalidInputException.class, "longer than 4096 bytes");
    assertRowRefused(
        rowWith("id", "half" + (char) 0xd800), InvalidInputException.class, "surrogate");
    assertRefused(
        () -> table.append(rows(2, 5)),
        DuplicateKeyException.class,
        "key \"row-2\" is already in the table");
    assertRefused(
        () -> table.get(2),
        InvalidInputException.class,
        "the table's key is a string, not an integer");
    assertRefused(() -> table.get(null), InvalidInputException.class, "not null");

    Table nullable =
        Samples.inMemory(new Schema(List.of(Fields.field("id", Fields.LONG))), List.of());
    assertRefused(
        () -> nullable.ingest(List.of(Row.of(Map.of()))),
        InvalidInputException.class,
        "key is null");
  }

  @Test
  void readsOfWhatIsNotThere() {
    assertRefused(
        () -> table.scan().select("imag").rows(),
        InvalidInputException.class,
        "did you mean \"image\"?");
    assertRefused(
        () -> table.lookup().select("imag").get("missing"),
        InvalidInputException.class,
        "unknown column");
    assertRefused(
        () -> table.take(new long[] {3}), InvalidInputException.class, "no position 3 in 3 rows");
    assertRefused(() -> table.openBlob("row-1", "n"), InvalidInputException.class, "not binary");
    assertRefused(() -> table.getBlob("row-1", "n"), InvalidInputException.class, "holds a Long");
    assertRefused(
        () -> table.search("vector", new float[3]).rows(),
        SchemaMismatchException.class,
        "3 dimensions");
    assertRefused(
        () -> table.createIndex("vector", IndexOptions.of(IndexType.IVF_RQ).bits(9)),
        InvalidInputException.class,
        "1 to 8 bits");
  }

  @Test
  void tablesVersionsAndOptionsThatAreNotThere(@TempDir Path folder) {
    TableOptions options = TableOptions.defaults();
    assertRefused(
        () -> Tarn.open(folder + "/none"), TableNotFoundException.class, folder + "/none");
    assertRefused(
        () -> Tarn.open("s4://bucket/table"), InvalidInputException.class, "did you mean \"s3\"?");
    assertRefused(
        () -> Tarn.open(table.uri(), Map.of("aws_endpont", "x")),
        InvalidInputException.class,
        "did you mean \"aws_endpoint\"?");
    assertRefused(
        () -> Tarn.open(table.uri(), options.atVersion(2)),
        VersionNotFoundException.class,
        "no version 2");
    assertRefused(() -> table.restoreTag("none"), VersionNotFoundException.class, "unknown tag");
    assertRefused(
        () -> Tarn.open(table.uri(), options.atVersion(1)).ingest(rows(5, 6)),
        InvalidInputException.class,
        "can't be changed");
    assertRefused(
        () -> Tarn.create(table.uri(), Samples.SCHEMA, "id"),
        TableExistsException.class,
        table.uri());
    assertRefused(
        () -> Tarn.create(folder.toString(), Samples.SCHEMA, "vector"),
        InvalidInputException.class,
        "but a key is");
    assertRefused(
        () -> Tarn.create("memory://keyless", Samples.SCHEMA, null).get("a"),
        InvalidInputException.class,
        "no key column");
    assertThat(folder).isEmptyDirectory();
  }
}
