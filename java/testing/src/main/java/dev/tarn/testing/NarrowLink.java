package dev.tarn.testing;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.concurrent.locks.LockSupport;

/** One direction of a link that all connections share. It is as wide as can be until it is set. */
final class NarrowLink {
  private static final int PACKET_BYTES = 16 << 10;

  private volatile long bitsPerSecond;
  private long freeAtNanos = System.nanoTime();

  void setBitsPerSecond(long bitsPerSecond) {
    this.bitsPerSecond = bitsPerSecond;
  }

  OutputStream before(OutputStream output) {
    long rate = bitsPerSecond;
    if (rate == 0) {
      return output;
    }
    return new FilterOutputStream(output) {
      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        for (int done = 0; done < length; done += PACKET_BYTES) {
          int size = Math.min(PACKET_BYTES, length - done);
          waitUntil(reserve(size * 8_000_000_000L / rate));
          out.write(bytes, offset + done, size);
        }
      }
    };
  }

  /** Returns when a packet that takes this long to pass will have passed. */
  private synchronized long reserve(long nanos) {
    // A sleep that ran over by less than this is made up for.
    long earliest = System.nanoTime() - 20_000_000;
    freeAtNanos = Math.max(freeAtNanos, earliest) + nanos;
    return freeAtNanos;
  }

  static void waitUntil(long dueNanos) {
    while (System.nanoTime() < dueNanos) {
      LockSupport.parkNanos(dueNanos - System.nanoTime());
    }
  }
}
