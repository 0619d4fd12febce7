package dev.tarn;

import dev.tarn.internal.Handle;
import dev.tarn.internal.Native;
import dev.tarn.internal.WireReader;
import dev.tarn.internal.WireWriter;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Fetches rows by key. A lookup is immutable, so it can be set up once and shared by threads.
 *
 * <p>A key is a {@code String}, a {@code Long} or {@code Integer}, or a {@code byte[]}, as the
 * table's key column is. Every selected column is loaded whole, blobs included: leave large ones
 * out with {@link #select}, and read them with {@link #openBlob}.
 */
public final class Lookup {
  private final Handle table;
  private final Selection selection;

  Lookup(Handle table, Selection selection) {
    this.table = table;
    this.selection = selection;
  }

  public Lookup select(String... columns) {
    return new Lookup(table, selection.select(columns));
  }

  public Lookup source(Source source) {
    return new Lookup(table, selection.from(source));
  }

  public Optional<Row> get(Object key) {
    return first(table.callParking(Native::get, request(Collections.singleton(key))));
  }

  public CompletableFuture<Optional<Row>> getAsync(Object key) {
    return table.start(Native::get, request(Collections.singleton(key)), Lookup::first);
  }

  /** Returns an entry for each key, in order. They come from one view, and share their reads. */
  public List<Optional<Row>> getAll(List<?> keys) {
    return aligned(table.callParking(Native::get, request(keys)), keys.size());
  }

  public CompletableFuture<List<Optional<Row>>> getAllAsync(List<?> keys) {
    int count = keys.size();
    return table.start(Native::get, request(keys), reply -> aligned(reply, count));
  }

  /** Opens a binary value without loading it. Empty if the key is missing or the value is null. */
  public Optional<Blob> openBlob(Object key, String column) {
    WireWriter request =
        Arguments.writeName(Values.write(new WireWriter(), key).text(column), selection.source());
    return table
        .call(Native::openBlob, request)
        .optional(blob -> new Blob(blob.readLong(), table.adopt(blob.readLong())));
  }

  private WireWriter request(Collection<?> keys) {
    return selection.write(Values.writeAll(new WireWriter(), keys));
  }

  private static Optional<Row> first(WireReader reply) {
    List<Row> rows = Values.readRows(reply);
    return rows.isEmpty() ? Optional.empty() : Optional.of(rows.get(0));
  }

  private static List<Optional<Row>> aligned(WireReader reply, int keys) {
    List<Optional<Row>> byKey = new ArrayList<>(Collections.nCopies(keys, Optional.empty()));
    var rows = Values.readRows(reply).iterator();
    reply
        .list(WireReader::readInt)
        .forEach(position -> byKey.set(position, Optional.of(rows.next())));
    return Collections.unmodifiableList(byKey);
  }
}
