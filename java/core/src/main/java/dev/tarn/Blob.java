package dev.tarn;

import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.NonWritableChannelException;
import java.nio.channels.SeekableByteChannel;

/**
 * One binary value, as it was when it was opened. Only the parts that are asked for are fetched and
 * checked, in pieces of 64 KiB. Read it by range from any thread, or as a channel.
 */
public final class Blob implements SeekableByteChannel {
  /** A channel that is read in order fetches ever more ahead, up to this. */
  private static final int MAX_WINDOW_BYTES = 8 << 20;

  private static final int FIRST_WINDOW_BYTES = 64 << 10;

  private final long size;
  private final Handle handle;
  private volatile boolean isOpen = true;
  private long position;

  /** The bytes from {@link #position} on that have been fetched. */
  private ByteBuffer window = ByteBuffer.allocate(0);

  Blob(long size, Handle handle) {
    this.size = size;
    this.handle = handle;
  }

  @Override
  public long size() {
    return size;
  }

  /** Returns {@code length} bytes from {@code offset} on, or fewer where the blob ends. */
  public byte[] read(long offset, int length) {
    ByteBuffer fetched = fetch(offset, length);
    byte[] bytes = new byte[fetched.remaining()];
    fetched.get(bytes);
    return bytes;
  }

  @Override
  public synchronized int read(ByteBuffer target) throws ClosedChannelException {
    ensureOpen();
    if (position >= size) {
      return -1;
    }
    if (!window.hasRemaining() && target.hasRemaining()) {
      int wanted =
          Math.max(target.remaining(), Math.max(FIRST_WINDOW_BYTES, 2 * window.capacity()));
      window = fetch(position, Math.min(wanted, MAX_WINDOW_BYTES));
    }
    int count = Math.min(window.remaining(), target.remaining());
    target.put(window.slice(window.position(), count));
    position(position + count);
    return count;
  }

  @Override
  public synchronized long position() throws ClosedChannelException {
    ensureOpen();
    return position;
  }

  @Override
  public synchronized Blob position(long newPosition) throws ClosedChannelException {
    ensureOpen();
    if (newPosition < 0) {
      throw new IllegalArgumentException("a position can't be negative: " + newPosition);
    }
    long step = newPosition - position;
    if (step >= -window.position() && step <= window.remaining()) {
      window.position(window.position() + (int) step);
    } else {
      window = ByteBuffer.allocate(0);
    }
    position = newPosition;
    return this;
  }

  @Override
  public int write(ByteBuffer source) {
    throw new NonWritableChannelException();
  }

  @Override
  public Blob truncate(long newSize) {
    throw new NonWritableChannelException();
  }

  @Override
  public boolean isOpen() {
    return isOpen;
  }

  @Override
  public void close() {
    isOpen = false;
    handle.close();
  }

  private ByteBuffer fetch(long offset, int length) {
    return handle.call(
        Bridge.readBlob(
            Arguments.atLeast(0, offset, "an offset"), Arguments.atLeast(0, length, "a length")));
  }

  private void ensureOpen() throws ClosedChannelException {
    if (!isOpen) {
      throw new ClosedChannelException();
    }
  }
}
