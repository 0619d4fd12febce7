package dev.tarn;

import dev.tarn.internal.Native;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The id of a native object. Ids are never used again, so a call that races {@link #close} either
 * completes or finds the object gone. One that is never closed is released after garbage
 * collection.
 */
final class Handle implements AutoCloseable {
  private static final Cleaner CLEANER = Cleaner.create();

  private final long id;
  private final long timeoutNanos;
  private final @Nullable Object needed;
  private final Cleaner.Cleanable release;

  /**
   * Each call fails after {@code timeoutNanos}, unless that is 0. It keeps {@code needed} alive.
   */
  Handle(long id, long timeoutNanos, @Nullable Object needed) {
    this.needed = needed;
    this.id = id;
    this.timeoutNanos = timeoutNanos;
    this.release = CLEANER.register(this, () -> callStatic(Bridge.release(id)));
  }

  /** Sends a call that needs no handle. */
  static <T> T callStatic(Call<T> call) {
    NativeLibrary.ensureLoaded();
    return call.result(Native.call(call.code, 0, call.request, 0, 0));
  }

  long timeoutNanos() {
    return timeoutNanos;
  }

  /** Names this object in a call on another. The caller keeps it open meanwhile. */
  long id() {
    return id;
  }

  /** For an object that a call on this one has made. */
  Handle adopt(long childId) {
    return new Handle(childId, timeoutNanos, needed);
  }

  /** For a call that must do its work on an interrupted thread too, such as tidying up. */
  <T> T callUninterrupted(Call<T> call) {
    boolean wasInterrupted = Thread.interrupted();
    try {
      return call.result(send(call, 0, 0));
    } finally {
      if (wasInterrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  <T> T call(Call<T> call) {
    return call(call, timeoutNanos);
  }

  <T> T call(Call<T> call, long timeoutNanos) {
    if (Thread.currentThread().isInterrupted()) {
      throw new CallInterruptedException("the thread was interrupted before the call");
    }
    return call.result(send(call, timeoutNanos, 0));
  }

  <T> CompletableFuture<T> start(Call<T> call) {
    return start(call, call.replyReader(), Completions.CALLBACKS);
  }

  private <T> CompletableFuture<T> start(
      Call<?> call, Function<byte[], T> decode, Executor executor) {
    return Completions.start(
        this, call, ticket -> send(call, timeoutNanos, ticket), decode, executor);
  }

  /**
   * Like {@link #call}, for one that may go on after its caller has left. A virtual thread then
   * waits in Java, since in native code it would keep its carrier from all others.
   */
  <T> T callParking(Call<T> call) {
    if (!isOnVirtualThread()) {
      return call(call);
    }
    try {
      // Not through the pool, which callers' callbacks can fill.
      return call.result(start(call, reply -> reply, Runnable::run).get());
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
      throw new CallInterruptedException("the thread was interrupted; a write may still land");
    } catch (ExecutionException failed) {
      if (failed.getCause() instanceof RuntimeException cause) {
        cause.fillInStackTrace();
        throw cause;
      }
      throw new IllegalStateException(failed.getCause());
    }
  }

  static boolean isOnVirtualThread() {
    return Thread.currentThread().getClass().getName().equals("java.lang.VirtualThread");
  }

  @Override
  public void close() {
    release.clean();
  }

  /** Sends a last call, unless the object is gone already, and then closes. */
  void closeAfter(Call<Bridge.Done> last) {
    try {
      callUninterrupted(last);
    } catch (ClosedException closedBefore) {
      // Closing twice does no harm.
    } finally {
      close();
    }
  }

  private byte[] send(Call<?> call, long timeoutNanos, long ticket) {
    try {
      return Native.call(call.code, id, call.request, timeoutNanos, ticket);
    } finally {
      Reference.reachabilityFence(this);
      Reference.reachabilityFence(call.needed);
    }
  }
}
