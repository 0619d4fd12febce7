package dev.tarn;

import dev.tarn.internal.WireReader;

/**
 * A session's counters at one moment. All but the active stores and the cache's bytes only rise.
 */
public final class SessionStats {
  private final long storesBuilt;
  private final long storeHits;
  private final long activeStores;
  private final long requests;
  private final long bytesRead;
  private final long bytesWritten;
  private final long cacheHits;
  private final long cacheMisses;
  private final long cacheBytes;
  private final long generationsOpened;
  private final long generationsWritten;
  private final long walMerges;
  private final long backgroundFailures;

  SessionStats(WireReader reply) {
    storesBuilt = reply.readLong();
    storeHits = reply.readLong();
    activeStores = reply.readLong();
    requests = reply.readLong();
    bytesRead = reply.readLong();
    bytesWritten = reply.readLong();
    cacheHits = reply.readLong();
    cacheMisses = reply.readLong();
    cacheBytes = reply.readLong();
    generationsOpened = reply.readLong();
    generationsWritten = reply.readLong();
    walMerges = reply.readLong();
    backgroundFailures = reply.readLong();
  }

  /** Returns how many opens had to build a store. */
  public long storesBuilt() {
    return storesBuilt;
  }

  /** Returns how many opens found their store built, or being built. */
  public long storeHits() {
    return storeHits;
  }

  public long activeStores() {
    return activeStores;
  }

  /** Returns how many requests went to stores, not counting the HTTP client's retries. */
  public long requests() {
    return requests;
  }

  public long bytesRead() {
    return bytesRead;
  }

  public long bytesWritten() {
    return bytesWritten;
  }

  public long cacheHits() {
    return cacheHits;
  }

  public long cacheMisses() {
    return cacheMisses;
  }

  public long cacheBytes() {
    return cacheBytes;
  }

  /** Returns how many WAL generations were fetched. */
  public long generationsOpened() {
    return generationsOpened;
  }

  public long generationsWritten() {
    return generationsWritten;
  }

  public long walMerges() {
    return walMerges;
  }

  /** Returns how many background merges failed. Their rows stay pending. */
  public long backgroundFailures() {
    return backgroundFailures;
  }

  @Override
  public String toString() {
    return "storesBuilt=%s, storeHits=%s, activeStores=%s, requests=%s, bytesRead=%s, bytesWritten=%s, cacheHits=%s, cacheMisses=%s, cacheBytes=%s, generationsOpened=%s, generationsWritten=%s, walMerges=%s, backgroundFailures=%s"
        .formatted(
            storesBuilt,
            storeHits,
            activeStores,
            requests,
            bytesRead,
            bytesWritten,
            cacheHits,
            cacheMisses,
            cacheBytes,
            generationsOpened,
            generationsWritten,
            walMerges,
            backgroundFailures);
  }
}
