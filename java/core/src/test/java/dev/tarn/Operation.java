package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.row;
import static dev.tarn.Samples.rows;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tarn.testing.Fields;
import dev.tarn.testing.S3Server;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** The operations that can race. All that change a row change the same one. */
enum Operation {
  APPEND,
  UPSERT,
  MERGE_INSERT,
  UPDATE,
  DELETE,
  MERGE_WAL,
  OVERWRITE,
  RESTORE,
  COLUMNS,
  INDEX,
  TAG,
  COMPACT,
  CLEANUP,
  DROP;

  /** Leaves something for each operation to do. */
  static void prepare(Session session, String uri, Map<String, String> storage) {
    try (Table table = Samples.create(session, uri, storage, 4)) {
      table.createTag("start");
      table.append(rows(4, 6));
    }
  }

  /** Writers with other numbers write other values, and add other keys and names. */
  void run(Session session, String uri, Map<String, String> storage, long writer) {
    String changed =
        "{'id': '%s', 'n': %d, 'image': 'AA==', 'vector': [0, 0]}".formatted(id(1), 10 * writer);
    try (Table table = session.open(uri, storage)) {
      switch (this) {
        case APPEND -> table.append(List.of(row(100 * writer)));
        case UPSERT -> table.upsert(streamed(changed));
        case MERGE_INSERT ->
            table.upsert(streamed("{'id': '%s', 'n': %d}".formatted(id(1), 1000 * writer)));
        case UPDATE -> table.update().compute("n", "n + ?", writer).where("id = ?", id(1)).run();
        case DELETE -> table.deleteKeys(List.of(id(1)));
        case MERGE_WAL -> {
          table.ingest(List.of(row(200 + 100 * writer)));
          table.mergeWal();
        }
        case OVERWRITE -> table.overwrite(Input.rows(List.of(row(1), row(7 + writer))));
        case RESTORE -> table.restoreTag("start");
        case COLUMNS -> table.addColumns(Fields.field("by " + writer, Fields.LONG));
        case INDEX -> table.createIndex("vector", IndexOptions.of(IndexType.IVF_FLAT));
        case TAG -> table.createTag("by " + writer);
        case COMPACT -> table.compact();
        case CLEANUP -> table.cleanup(Duration.ZERO);
        case DROP -> session.drop(uri, TableOptions.of(storage));
      }
    }
  }

  /** Plain rows would be merged again after a conflict, and a stream can't be. */
  private static Input streamed(String json) {
    return Input.stream(
        new ByteArrayInputStream(json.replace('\'', '"').getBytes(UTF_8)), FileOptions.defaults());
  }

  /**
   * Runs each line's operation on its table, in the S3 server at a port, and answers with a line.
   */
  public static void main(String[] port) {
    new BufferedReader(new InputStreamReader(System.in, UTF_8))
        .lines()
        .map(line -> line.split(" "))
        .forEach(
            words -> {
              valueOf(words[0])
                  .run(Session.global(), words[1], S3Server.options(Integer.parseInt(port[0])), 2);
              System.out.println("done");
            });
  }
}
