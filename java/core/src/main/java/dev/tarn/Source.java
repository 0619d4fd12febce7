package dev.tarn;

/**
 * Which of a table's rows a read sees. Each row is in {@link #BASE} or in {@link #WAL}, never both.
 */
public enum Source {
  ALL,
  /** Rows that transactions wrote, and ingested rows that have been merged. */
  BASE,
  /** Ingested rows that are not merged yet. One whose key the base has is never seen. */
  WAL
}
