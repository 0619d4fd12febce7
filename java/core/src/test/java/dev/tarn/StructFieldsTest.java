package dev.tarn;

import static dev.tarn.testing.Fields.LONG;
import static dev.tarn.testing.Fields.STRING;
import static dev.tarn.testing.Fields.field;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;

/** The fields of structs are matched by name, wherever the structs are. */
class StructFieldsTest {
  private static final Field X = Field.notNullable("x", LONG);
  private static final Field Y = field("y", LONG);
  private static final Field Z = field("z", LONG);

  private static Field parent(String name, ArrowType type, Field... children) {
    return new Field(name, FieldType.nullable(type), List.of(children));
  }

  private static Schema schema(Field... fields) {
    Field point = parent("point", ArrowType.Struct.INSTANCE, fields);
    Field entries =
        new Field(
            "entries",
            FieldType.notNullable(ArrowType.Struct.INSTANCE),
            List.of(Field.notNullable("key", STRING), point));
    return new Schema(
        List.of(
            field("id", LONG),
            point,
            parent("inner", ArrowType.Struct.INSTANCE, point),
            parent("list", ArrowType.List.INSTANCE, point),
            parent("pair", new ArrowType.FixedSizeList(2), point),
            parent("map", new ArrowType.Map(false), entries)));
  }

  private static List<Row> rows(Row.Builder fields) {
    Row point = fields.build();
    return List.of(
        Row.of(Map.of("id", 1L)),
        Row.of(
            Map.of(
                "id", 2L,
                "point", point,
                "inner", Row.of(Map.of("point", point)),
                "list", Arrays.asList(null, point),
                "pair", List.of(point, point),
                "map", Map.of("a", point))));
  }

  private static Input parquet(Table source) throws IOException {
    var bytes = new ByteArrayOutputStream();
    source.scan().writeParquet(bytes);
    return Input.stream(new ByteArrayInputStream(bytes.toByteArray()), FileOptions.defaults());
  }

  private static void stage(Table table, Input rows) {
    try (TableWriter writer = table.writer()) {
      writer.write(rows);
      table.commit(List.of(writer.finish())).append();
    }
  }

  @Test
  void everyWriteTakesFieldsInAnyOrderAndNullableOnesLeftOut() throws IOException {
    List<Row> rows = rows(Row.builder().set("x", 10L).set("y", 20L));
    Table source = Samples.inMemory(schema(Y, X), rows);
    List<Row> expected = Samples.inMemory(schema(X, Y, Z), rows).scan().rows().toList();
    List<BiConsumer<Table, Input>> writes =
        List.of(Table::append, Table::upsert, Table::overwrite, StructFieldsTest::stage);

    try (var allocator = new RootAllocator()) {
      for (BiConsumer<Table, Input> write : writes) {
        for (Input input :
            List.of(parquet(source), Input.arrow(source.scan().toArrow(allocator), allocator))) {
          Table table = Samples.inMemory(schema(X, Y, Z), List.of());
          write.accept(table, input);
          assertThat(table.scan().rows()).containsExactlyElementsOf(expected);
        }
      }
    }
  }

  @Test
  void aFileMaySpellFieldsOtherwise() throws IOException {
    Table source =
        Samples.inMemory(
            schema(field("Y", LONG), field("X", LONG)),
            rows(Row.builder().set("X", 10L).set("Y", 20L)));
    Table table = Samples.inMemory(schema(X, Y), List.of());

    table.append(parquet(source));

    assertThat(table.get(2L)).contains(rows(Row.builder().set("x", 10L).set("y", 20L)).get(1));
  }

  @Test
  void aFieldThatIsUnknownMissingOrOfAnotherTypeIsNamed() {
    Table table = Samples.inMemory(schema(X, Y), List.of());
    Map.of(
            "unknown field \"z\"", schema(X, Z),
            "field \"x\" is missing", schema(Y),
            "field \"y\" is given twice", schema(Y, X, Y),
            "field \"y\" is ", schema(field("y", STRING), X))
        .forEach(
            (problem, schema) ->
                assertThatThrownBy(() -> table.append(Input.empty(schema)))
                    .isInstanceOf(SchemaMismatchException.class)
                    .hasMessageContaining("column \"point\": " + problem));
  }
}
