package dev.tarn.bench;

import dev.tarn.Input;
import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import dev.tarn.bench.peers.DuckDb;
import dev.tarn.bench.report.Figures;
import dev.tarn.testing.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;

/**
 * How long an import of text takes, and how large its table is, beside DuckDB and its Parquet.
 * {@code TARN_BENCH_RECORDS} may name more Parquet files for the sizes, each with a column id.
 */
final class Imports {
  private static final String ORDERS =
      """
      SELECT printf('order-%08d', i) AS id,
        (hash(i, 1) % 50000)::BIGINT AS customer,
        TIMESTAMP '2026-01-01' + to_seconds(i * 13 + (hash(i, 2) % 13)::BIGINT) AS placed,
        ['new', 'paid', 'sent', 'returned'][1 + (hash(i, 3) % 4)::INT] AS status,
        (hash(i, 4) % 100000) / 100 AS price,
        (1 + hash(i, 5) % 9)::BIGINT AS quantity,
        hash(i, 6) % 5 = 0 AS is_gift,
        'Note, ' || array_to_string(list_transform(range(4 + (hash(i, 7) % 8)::INT),
          lambda w: left(md5((pow(hash(i, w) % 1000 / 1000, 3) * 5000)::INT::TEXT), 6)), ' ') AS note
      FROM range(2000000) AS t(i)""";
  private static final String SPARSE_VECTORS =
      """
      SELECT i AS id, list_transform(range(512),
        lambda d: (CASE WHEN hash(i, d) % 20 = 0 THEN hash(d, i) % 1000000 / 1e6 ELSE 0 END)::FLOAT) AS vector
      FROM range(50000) AS t(i)""";

  private final Path folder = Rig.FOLDER.resolve("imports");
  private final Session session = Session.builder().build();

  private Imports() throws IOException {
    Folders.delete(folder);
    Files.createDirectories(folder);
  }

  static void compareTimes() throws IOException {
    Imports imports = new Imports();
    Path orders = DuckDb.copy(ORDERS, imports.folder.resolve("orders.parquet"));
    for (String format : List.of("csv", "jsonl")) {
      Path text = DuckDb.copy(DuckDb.rowsOf(orders), imports.folder.resolve("orders." + format));
      Turns.compare(
          "Imports",
          "%s, %d MB".formatted(format, Files.size(text) / 1_000_000),
          4,
          new Turns.Rival(
              "duckdb",
              () -> DuckDb.copy(DuckDb.rowsOf(text), imports.folder.resolve("copy.parquet"))),
          new Turns.Rival("tarn", () -> imports.create(text, "compact")));
    }
    imports.finish();
  }

  static void compareSizes() throws IOException {
    Imports imports = new Imports();
    List<Path> files = new ArrayList<>();
    files.add(DuckDb.copy(ORDERS, imports.folder.resolve("orders.parquet")));
    files.add(DuckDb.copy(SPARSE_VECTORS, imports.folder.resolve("sparse vectors.parquet")));
    for (String path :
        Objects.requireNonNullElse(System.getenv("TARN_BENCH_RECORDS"), "").split(",", -1)) {
      if (!path.isEmpty()) {
        files.add(Path.of(path));
      }
    }
    for (Path file : files) {
      String row = file.getFileName().toString().replace(".parquet", "");
      double snappyBytes = Files.size(file);
      Figures.add("Sizes", row, "Parquet MB", snappyBytes / 1e6);
      for (String layout : List.of("compact", "rows", "plain")) {
        Figures.add("Sizes", row, layout, imports.create(file, layout) / snappyBytes);
      }
    }
    imports.finish();
  }

  /** Returns the table's size, with its index of keys. */
  private long create(Path file, String layout) {
    TableOptions options =
        TableOptions.of(Rig.local().options()).properties(Map.of("layout", layout));
    String uri = folder.resolve(UUID.randomUUID().toString()).toString();
    try (Table table = session.create(uri, Input.files(file.toString()), "id", options)) {
      return table.info().sizeBytes();
    }
  }

  private void finish() throws IOException {
    session.close();
    Folders.delete(folder);
  }
}
