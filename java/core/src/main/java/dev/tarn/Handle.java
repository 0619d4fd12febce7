package dev.tarn.internal;

import dev.tarn.CallInterruptedException;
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
public final class Handle implements AutoCloseable {
  private static final Cleaner CLEANER = Cleaner.create();
  private static final byte[] EMPTY = {};

  private final long id;
  private final long timeoutNanos;
  private final @Nullable Object needed;
  private final Cleaner.Cleanable release;

  /**
   * Each call fails after {@code timeoutNanos}, unless that is 0. It keeps {@code needed} alive.
   */
  public Handle(long id, long timeoutNanos, @Nullable Object needed) {
    this.needed = needed;
    this.id = id;
    this.timeoutNanos = timeoutNanos;
    this.release = CLEANER.register(this, () -> Native.release(id, EMPTY, 0, 0));
  }

  /** Calls a method that needs no handle. */
  public static WireReader callStatic(Native.Method method, WireWriter request) {
    NativeLibrary.ensureLoaded();
    return WireReader.ofReply(method.call(0, request.toByteArray(), 0, 0));
  }

  public long timeoutNanos() {
    return timeoutNanos;
  }

  /** Names an object in a call on another. The caller keeps it open meanwhile. */
  public static WireWriter write(WireWriter request, Handle handle) {
    return request.writeLong(handle.id);
  }

  /** For an object that a call on this one has made. */
  public Handle adopt(long childId) {
    return new Handle(childId, timeoutNanos, needed);
  }

  /** For a method that must do its work on an interrupted thread too, such as tidying up. */
  public WireReader ask(Native.Method method) {
    boolean wasInterrupted = Thread.interrupted();
    try {
      return send(method, EMPTY, 0, 0);
    } finally {
      if (wasInterrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  public WireReader call(Native.Method method) {
    return call(method, new WireWriter());
  }

  public WireReader call(Native.Method method, WireWriter request) {
    return call(method, request, timeoutNanos);
  }

  public WireReader call(Native.Method method, WireWriter request, long timeoutNanos) {
    if (Native.isInterrupted()) {
      throw new CallInterruptedException("the thread was interrupted before the call");
    }
    return send(method, request.toByteArray(), timeoutNanos, 0);
  }

  public <T> CompletableFuture<T> start(
      Native.Method method, WireWriter request, Function<WireReader, T> decode) {
    return start(method, request, decode, Completions.CALLBACKS);
  }

  private <T> CompletableFuture<T> start(
      Native.Method method, WireWriter request, Function<WireReader, T> decode, Executor executor) {
    byte[] bytes = request.toByteArray();
    return Completions.start(
        this, bytes.length, ticket -> send(method, bytes, timeoutNanos, ticket), decode, executor);
  }

  /**
   * Like {@link #call}, for a method that may go on after its caller has left. A virtual thread
   * then waits in Java, since in native code it would keep its carrier from all others.
   */
  public WireReader callParking(Native.Method method, WireWriter request) {
    if (!Thread.currentThread().getClass().getName().equals("java.lang.VirtualThread")) {
      return call(method, request);
    }
    try {
      // Not through the pool, which callers' callbacks can fill.
      return start(method, request, reply -> reply, Runnable::run).get();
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

  @Override
  public void close() {
    release.clean();
  }

  private WireReader send(Native.Method method, byte[] request, long timeoutNanos, long ticket) {
    try {
      return WireReader.ofReply(method.call(id, request, timeoutNanos, ticket));
    } finally {
      Reference.reachabilityFence(this);
    }
  }
}
