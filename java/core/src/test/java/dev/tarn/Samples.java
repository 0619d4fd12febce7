package dev.tarn;

import static dev.tarn.testing.Fields.BINARY;
import static dev.tarn.testing.Fields.LONG;
import static dev.tarn.testing.Fields.STRING;
import static dev.tarn.testing.Fields.field;
import static dev.tarn.testing.Fields.vector;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.LongStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** The table that most tests use. */
final class Samples {
  static final Schema SCHEMA =
      new Schema(
          List.of(
              Field.notNullable("id", STRING),
              field("n", LONG),
              field("image", BINARY),
              vector("vector", 2)));

  private Samples() {}

  static Row row(long n) {
    return Row.of(
        Map.of(
            "id",
            id(n),
            "n",
            n,
            "image",
            new byte[] {(byte) n, 1},
            "vector",
            new float[] {(float) n, 1}));
  }

  static String id(long n) {
    return "row-" + n;
  }

  static List<Row> rows(long from, long to) {
    return LongStream.range(from, to).mapToObj(Samples::row).toList();
  }

  static Map<String, String> with(Map<String, String> options, String name, String value) {
    Map<String, String> more = new HashMap<>(options);
    more.put(name, value);
    return more;
  }

  static Session newSession() {
    return Session.builder().autoMerge(false).build();
  }

  static Table create(Session session, String uri, Map<String, String> storage, long rows) {
    return session.create(uri, Input.rows(SCHEMA, rows(0, rows)), "id", TableOptions.of(storage));
  }

  static Table inMemory(long rows) {
    return inMemory(SCHEMA, rows(0, rows));
  }

  static Table inMemory(Schema schema, List<Row> rows) {
    return Tarn.create(
        "memory://" + UUID.randomUUID(),
        Input.rows(schema, rows),
        "id",
        TableOptions.defaults().autoMerge(false));
  }
}
