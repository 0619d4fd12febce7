package dev.tarn.internal;

/** The native methods. */
public final class Native {
  private Native() {}

  /** The library's release, and the text that its bridge was made from, in UTF-8. */
  public static native byte[] build();

  /**
   * Runs the call that has this code. With a ticket other than 0 the call only starts, and its
   * reply is collected later under that ticket.
   */
  public static native byte[] call(
      int code, long handle, byte[] request, long timeoutNanos, long ticket);

  /** Asked by native code while it waits. */
  static boolean isInterrupted() {
    return Thread.currentThread().isInterrupted();
  }
}
