package dev.tarn;

import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * How to open a table. Each method returns a changed copy, so one value can be shared.
 *
 * <pre>{@code
 * TableOptions.of(Map.of("aws_region", "eu-west-1")).freshness(Freshness.STRICT)
 * }</pre>
 */
public final class TableOptions {
  private Map<String, String> storage = Map.of();
  private Providers.@Nullable Numbered credentials;
  private Freshness freshness = Freshness.DEFAULT;

  /** A version's number, a time, a tag's name or a snapshot's bytes. */
  private Bridge.At at = new Bridge.At.Newest();

  private @Nullable Boolean autoMerge;
  private int backlogLimit = 4096;
  private long timeoutNanos;
  private Map<String, String> properties = Map.of();

  private TableOptions() {}

  public static TableOptions defaults() {
    return new TableOptions();
  }

  /**
   * Returns the defaults with these storage options, which have object_store's names, such as
   * {@code aws_endpoint}. The usual environment variables fill in the rest.
   */
  public static TableOptions of(Map<String, String> storage) {
    return defaults().with(copy -> copy.storage = Map.copyOf(storage));
  }

  /** Uses these credentials in place of any that the storage options or the environment name. */
  public TableOptions credentials(CredentialsProvider provider) {
    return with(
        copy -> copy.credentials = Providers.of(Objects.requireNonNull(provider, "provider")));
  }

  public TableOptions freshness(Freshness freshness) {
    return with(copy -> copy.freshness = Objects.requireNonNull(freshness, "freshness"));
  }

  /** Opens a fixed, read-only view of that version's base. */
  public TableOptions atVersion(long version) {
    return with(copy -> copy.at = new Bridge.At.Version(Arguments.version(version)));
  }

  /**
   * Opens a fixed, read-only view of the base, at the version that was the newest at that time.
   *
   * <p>An ingested row is in no version until it is merged, usually within seconds. So the view may
   * lack rows whose {@link Table#ingest} had returned by then. To come back to all rows of a
   * moment, call {@link Table#createTag(String)}, {@link Table#mergeWal} or {@link Table#snapshot}
   * at that moment.
   */
  public TableOptions asOf(Instant time) {
    Duration sinceEpoch = Duration.between(Instant.EPOCH, Objects.requireNonNull(time, "time"));
    long micros = Math.max(0, TimeUnit.MICROSECONDS.convert(sinceEpoch));
    return with(copy -> copy.at = new Bridge.At.Time(micros));
  }

  /** Opens a fixed, read-only view of what the tag keeps. */
  public TableOptions atTag(String tag) {
    return with(copy -> copy.at = new Bridge.At.Tag(Objects.requireNonNull(tag, "tag")));
  }

  TableOptions atSnapshot(byte[] snapshot) {
    return with(copy -> copy.at = new Bridge.At.Snapshot(snapshot));
  }

  /** Overrides {@link Session#setAutoMerge} for what this handle ingests. */
  public TableOptions autoMerge(boolean enabled) {
    return with(copy -> copy.autoMerge = enabled);
  }

  /**
   * Sets how many WAL generations may be pending, 4,096 by default. Past that, {@link Table#ingest}
   * merges first, or throws {@link BacklogFullException} if auto-merge is off.
   */
  public TableOptions backlogLimit(int generations) {
    return with(copy -> copy.backlogLimit = Arguments.atLeast(1, generations, "the backlog limit"));
  }

  /**
   * Makes each call throw {@link CallTimeoutException} once it has waited this long. By default,
   * and with zero, only each request to the store has a limit.
   */
  public TableOptions timeout(Duration timeout) {
    return with(copy -> copy.timeoutNanos = Arguments.nanos(timeout, "the timeout"));
  }

  /**
   * Gives a new table these {@linkplain Table#setProperties properties}. Opening a table ignores
   * them.
   */
  public TableOptions properties(Map<String, String> properties) {
    return with(copy -> copy.properties = Map.copyOf(properties));
  }

  long timeoutNanos() {
    return timeoutNanos;
  }

  Bridge.Storage storage() {
    return new Bridge.Storage(storage.entrySet(), credentials);
  }

  Bridge.OpenOptions toBridge() {
    return new Bridge.OpenOptions(
        storage(), freshness.toBridge(), at, autoMerge, backlogLimit, properties.entrySet());
  }

  private TableOptions with(Consumer<TableOptions> change) {
    TableOptions copy = new TableOptions();
    copy.storage = storage;
    copy.credentials = credentials;
    copy.freshness = freshness;
    copy.at = at;
    copy.autoMerge = autoMerge;
    copy.backlogLimit = backlogLimit;
    copy.timeoutNanos = timeoutNanos;
    copy.properties = properties;
    change.accept(copy);
    return copy;
  }
}
