package dev.tarn.internal;

/** The native methods. Each is a {@link Method}, and is called through a {@link Handle}. */
public final class Native {
  /** With a ticket other than 0, the call only starts, and {@link Completions} gets its reply. */
  @FunctionalInterface
  public interface Method {
    byte[] call(long handle, byte[] request, long timeoutNanos, long ticket);
  }

  private Native() {}

  /** Asked by native code while it waits. */
  static boolean isInterrupted() {
    return Thread.currentThread().isInterrupted();
  }

  public static native byte[] release(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] collectCompletions(
      long handle, byte[] request, long timeout, long ticket);

  public static native byte[] collectEvents(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] supplyCredentials(
      long handle, byte[] request, long timeout, long ticket);

  public static native byte[] newSession(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] closeSession(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] sessionStats(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] setAutoMerge(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] open(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] create(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] drop(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] version(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] schema(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] keyColumn(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] info(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] files(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] tags(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] snapshot(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] prewarm(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] get(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] take(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] count(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] search(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] openBlob(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] readBlob(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] scan(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] nextRows(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] nextBatch(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] exportScan(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] append(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] overwrite(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] mergeInsert(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] update(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] delete(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] deleteKeys(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] ingest(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] mergeWal(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] addColumns(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] renameColumn(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] dropColumns(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] versions(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] createTag(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] moveTag(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] deleteTag(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] restoreTag(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] restoreVersion(
      long handle, byte[] request, long timeout, long ticket);

  public static native byte[] copyTo(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] compact(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] planCleanup(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] cleanup(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] maintain(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] verify(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] setAside(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] setMetric(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] startIndexJob(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] awaitIndexJob(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] indexJobProgress(
      long handle, byte[] request, long timeout, long ticket);

  public static native byte[] trainIndex(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] buildIndexSegment(
      long handle, byte[] request, long timeout, long ticket);

  public static native byte[] commitIndex(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] panic(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] listTables(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] lendBatch(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] splitScan(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] newSpool(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] writeSpool(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] newEncoder(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] encode(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] newJsonReader(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] pushJson(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] nextJsonRows(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] newWriter(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] write(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] deleteRows(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] finishWriter(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] giveUpWriter(long handle, byte[] request, long timeout, long ticket);

  public static native byte[] commitStaged(long handle, byte[] request, long timeout, long ticket);
}
