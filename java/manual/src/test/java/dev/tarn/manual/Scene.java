package dev.tarn.manual;

import dev.tarn.Columns;
import dev.tarn.Input;
import dev.tarn.Row;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import dev.tarn.Tarn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.lance.Dataset;

/** What the docs' examples take for granted. Its files are in the working folder. */
public class Scene {
  static final Path CHECKOUT = Path.of(System.getProperty("checkout"));
  static final String PHOTOS =
      "id,title,views,vector\na,Tarn,12,\"[0.0, 1.0]\"\nb,Ridge,7,\"[1.0, 0.0]\"\n";
  static final int ROWS = 300;

  private static final Schema COLUMNS =
      Columns.schema(
          "id string, n int64, price float64, stock int64, tag string, region string, seen timestamp, expires timestamp, image binary, video binary, vector vector(2)");

  public final String uri = "table";
  public final String otherUri = "other";
  public final Map<String, String> storage = Map.of();
  public final TableOptions options = TableOptions.defaults();
  public final Table table = Tarn.create(uri, Input.rows(COLUMNS, rows("", ROWS)), "id", options);
  public final List<Row> rows = rows("", 2);
  public final List<Row> newRows = rows("new", 2);
  public final List<String> keys = List.of("a", "b");
  public final float[] query = {1, 2};
  public final List<float[]> queries = List.of(query, query);
  public final String region = "north";
  public final String keyId = "id";
  public final String secret = "secret";
  public final String token = "token";
  public final Instant expiry = Instant.MAX;
  public final BufferAllocator allocator = new RootAllocator();
  public final ArrowReader reader;

  public Scene() throws IOException {
    Files.writeString(Path.of("photos.csv"), PHOTOS);
    Files.writeString(Path.of("items.jsonl"), "{\"id\": \"a\", \"seen\": \"2026-01-01T00:00Z\"}\n");
    try (Table more = Tarn.create("more", Input.rows(COLUMNS, rows("more", 2)), "id", options)) {
      reader = more.scan().toArrow(allocator);
    }
    Dataset.write()
        .allocator(allocator)
        .reader(table.scan().toArrow(allocator))
        .uri("items.lance")
        .execute()
        .close();
  }

  private static List<Row> rows(String prefix, int count) {
    return IntStream.range(0, count)
        .mapToObj(
            n ->
                Row.builder()
                    .set("id", prefix + (n < 2 ? "ab".substring(n, n + 1) : n))
                    .set("n", n)
                    .set("price", n)
                    .set("stock", n)
                    .set("video", new byte[] {1})
                    .set("vector", new float[] {n, 1})
                    .build())
        .toList();
  }
}
