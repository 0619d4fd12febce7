package dev.tarn;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongConsumer;

/**
 * Completes the futures of asynchronous calls. One daemon thread collects replies while any call is
 * under way, and a pool of daemon threads runs the callbacks, so a slow one holds up no other.
 */
final class Completions {
  private static final int MAX_CALLS = 16_384;

  /** A request counts as a call for each piece of this size, so all together take 256 MiB. */
  private static final int CALL_BYTES = 16 << 10;

  private static final Semaphore ROOM = new Semaphore(MAX_CALLS, true);
  private static final Map<Long, Started<?>> CALLS = new ConcurrentHashMap<>();
  private static final AtomicLong LAST_TICKET = new AtomicLong();
  private static final AtomicBoolean IS_COLLECTING = new AtomicBoolean();
  static final Executor CALLBACKS =
      new ForkJoinPool(Math.max(4, Runtime.getRuntime().availableProcessors()));

  /** Holds its handles, so that garbage collection can't release them before the call has begun. */
  private record Started<T>(
      Handle handle,
      List<Object> needed,
      int room,
      CompletableFuture<T> future,
      Function<byte[], T> decode,
      Executor executor) {
    void complete(byte[] reply) {
      future.completeAsync(() -> decode.apply(reply), executor);
    }
  }

  private Completions() {}

  /** Waits only if too many calls or bytes are under way. */
  static <T> CompletableFuture<T> start(
      Handle handle,
      Call<?> call,
      LongConsumer send,
      Function<byte[], T> decode,
      Executor executor) {
    int room = Math.min(MAX_CALLS, 1 + call.request.length / CALL_BYTES);
    waitForRoom(room, handle.timeoutNanos());
    long ticket = LAST_TICKET.incrementAndGet();
    var started =
        new Started<>(handle, call.needed, room, new CompletableFuture<>(), decode, executor);
    CALLS.put(ticket, started);
    try {
      send.accept(ticket);
    } catch (RuntimeException | Error failure) {
      fail(ticket, failure);
    }
    ensureCollecting();
    return started.future();
  }

  private static void waitForRoom(int room, long timeoutNanos) {
    try {
      if (!ROOM.tryAcquire(room, timeoutNanos == 0 ? Long.MAX_VALUE : timeoutNanos, NANOSECONDS)) {
        throw new CallTimeoutException("too many calls were under way for this one to begin");
      }
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
      throw new CallInterruptedException("the thread was interrupted before the call");
    }
  }

  private static void ensureCollecting() {
    if (!CALLS.isEmpty() && IS_COLLECTING.compareAndSet(false, true)) {
      Thread collector = new Thread(Completions::collect, "tarn-completions");
      collector.setDaemon(true);
      collector.start();
    }
  }

  private static void collect() {
    try {
      List<Map.Entry<Long, byte[]>> replies;
      do {
        replies = Handle.callStatic(Bridge.collectCompletions());
        replies.forEach(reply -> deliver(reply.getKey(), reply.getValue()));
      } while (!replies.isEmpty() || !CALLS.isEmpty());
    } catch (RuntimeException | Error failure) {
      // Replies were lost, most likely for want of heap. Nobody must wait for ever for one.
      CALLS.keySet().forEach(ticket -> fail(ticket, failure));
    } finally {
      IS_COLLECTING.set(false);
      ensureCollecting();
    }
  }

  private static void deliver(long ticket, byte[] reply) {
    Started<?> call = CALLS.remove(ticket);
    if (call != null) {
      ROOM.release(call.room());
      call.complete(reply);
    }
  }

  private static void fail(long ticket, Throwable failure) {
    Started<?> call = CALLS.remove(ticket);
    if (call != null) {
      ROOM.release(call.room());
      call.future().completeExceptionally(failure);
    }
  }
}
