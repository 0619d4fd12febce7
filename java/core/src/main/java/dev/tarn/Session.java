package dev.tarn;

import dev.tarn.internal.Handle;
import dev.tarn.internal.Native;
import dev.tarn.internal.WireReader;
import dev.tarn.internal.WireWriter;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What tables share: store clients and their connections, one cache, one memory budget and one CPU
 * pool. Most programs need only the global one, which {@link Tarn} uses. All methods are
 * thread-safe.
 */
public final class Session implements AutoCloseable {
  private static volatile @Nullable Session global;

  private final Handle handle;

  private Session(WireReader reply) {
    handle = new Handle(reply.readLong(), 0);
  }

  /** Returns the session of the process or, strictly, of the class loader that loaded Tarn. */
  public static Session global() {
    Session session = global;
    return session != null ? session : startGlobal();
  }

  private static synchronized Session startGlobal() {
    Session session = global;
    if (session == null) {
      session = new Session(Handle.callStatic(Native::globalSession, new WireWriter()));
      global = session;
    }
    return session;
  }

  /** Starts to describe a session that shares nothing with any other. */
  public static Builder builder() {
    return new Builder();
  }

  public Table open(String uri) {
    return open(uri, TableOptions.defaults());
  }

  public Table open(String uri, Map<String, String> storage) {
    return open(uri, TableOptions.of(storage));
  }

  /**
   * Opens a table. This is cheap enough to do for each request: the store and all that the session
   * has learnt of the table outlive the handle.
   *
   * @throws TableNotFoundException if there is none
   */
  public Table open(String uri, TableOptions options) {
    WireWriter request = options.write(new WireWriter().text(uri));
    return table(uri, options, handle.call(Native::open, request, options.timeoutNanos()));
  }

  /**
   * Opens a fixed, read-only view. It takes no request if the session has the view cached.
   *
   * @throws SnapshotExpiredException if the view is no longer stored
   */
  public Table open(SnapshotRef snapshot, TableOptions options) {
    return open(snapshot.uri(), options.atSnapshot(snapshot.view));
  }

  /**
   * Makes a table with the schema of {@code rows}, and with them as its first version.
   *
   * @param key a string, integer or binary column whose values are unique and never null. Without
   *     one, a table has no {@code get} and no {@code ingest}.
   * @throws TableExistsException if there is one already
   */
  public Table create(String uri, Input rows, @Nullable String key, TableOptions options) {
    WireWriter request = options.write(new WireWriter().text(uri)).optional(key, WireWriter::text);
    return table(
        uri,
        options,
        rows.send(request, whole -> handle.call(Native::create, whole, options.timeoutNanos())));
  }

  /**
   * Deletes a table, with all of its versions and tags. One small manifest stays, so that a stalled
   * writer can't bring the table back, and a new table there goes on from its number. If a drop is
   * interrupted, calling it again deletes the rest.
   *
   * @throws TableNotFoundException if there is none, or it was dropped before
   */
  public void drop(String uri, TableOptions options) {
    handle.call(Native::drop, options.write(new WireWriter().text(uri)), options.timeoutNanos());
  }

  /**
   * Sets whether ingested rows are merged into the base in the background, within seconds. It is on
   * by default, and {@link TableOptions#autoMerge} overrides it.
   */
  public void setAutoMerge(boolean enabled) {
    handle.call(Native::setAutoMerge, new WireWriter().flag(enabled));
  }

  public SessionStats stats() {
    return new SessionStats(handle.ask(Native::sessionStats));
  }

  /**
   * Frees the cache and the connections. Later calls on the session's tables throw {@link
   * ClosedException}. On the global session this does nothing, since others rely on it.
   */
  @Override
  public void close() {
    if (!equals(global)) {
      handle.ask(Native::closeSession);
      handle.close();
    }
  }

  private static Table table(String uri, TableOptions options, WireReader reply) {
    return new Table(uri, new Handle(reply.readLong(), options.timeoutNanos()));
  }

  /** The settings of an isolated session. The defaults are those of the global one. */
  public static final class Builder {
    private @Nullable Long cacheBytes;
    private boolean cacheData = true;
    private @Nullable Long memoryBudgetBytes;
    private @Nullable Integer cpuThreads;
    private @Nullable String spillDirectory;
    private boolean autoMerge = true;

    private Builder() {}

    /** Bounds the cache of keys, indexes, generations and pages, off the heap. 1 GiB by default. */
    public Builder cacheBytes(long bytes) {
      cacheBytes = Arguments.atLeast(0, bytes, "cacheBytes");
      return this;
    }

    /**
     * Sets whether lookups keep the pages that they fetch from a remote store. They do by default.
     */
    public Builder cacheData(boolean enabled) {
      cacheData = enabled;
      return this;
    }

    /** Bounds the memory of all writes, merges and index builds together. 1 GiB by default. */
    public Builder memoryBudgetBytes(long bytes) {
      memoryBudgetBytes = Arguments.atLeast(16L << 20, bytes, "memoryBudgetBytes");
      return this;
    }

    /** Sets how many threads encode, decode and build. By default, one for each core. */
    public Builder cpuThreads(int threads) {
      cpuThreads = Arguments.atLeast(1, threads, "cpuThreads");
      return this;
    }

    /** Sets where index builds keep their nameless temporary files. By default, {@code $TMPDIR}. */
    public Builder spillDirectory(Path directory) {
      spillDirectory = directory.toString();
      return this;
    }

    /** See {@link Session#setAutoMerge}. */
    public Builder autoMerge(boolean enabled) {
      autoMerge = enabled;
      return this;
    }

    public Session build() {
      WireWriter request =
          new WireWriter()
              .optional(cacheBytes, WireWriter::writeLong)
              .flag(cacheData)
              .optional(memoryBudgetBytes, WireWriter::writeLong)
              .optional(cpuThreads, WireWriter::writeInt)
              .optional(spillDirectory, WireWriter::text)
              .flag(autoMerge);
      return new Session(Handle.callStatic(Native::newSession, request));
    }
  }
}
