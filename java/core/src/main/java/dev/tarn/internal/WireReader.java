package dev.tarn.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;

/** Reads a reply, in the encoding of {@link WireWriter}. */
public final class WireReader {
  private final byte[] bytes;
  private final ByteBuffer buffer;

  public WireReader(byte[] bytes) {
    this.bytes = bytes;
    this.buffer = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  public boolean flag() {
    return readByte() != 0;
  }

  public byte readByte() {
    return buffer.get();
  }

  public int readInt() {
    return buffer.getInt();
  }

  public long readLong() {
    return buffer.getLong();
  }

  public byte[] raw(int length) {
    byte[] copy = new byte[length];
    buffer.get(copy);
    return copy;
  }

  public byte[] bytes() {
    return raw(readInt());
  }

  /** Like {@link #bytes}, without a copy. */
  public ByteBuffer slice() {
    int length = readInt();
    return buffer.slice(skip(length), length).order(ByteOrder.LITTLE_ENDIAN);
  }

  public String text() {
    int length = readInt();
    return new String(bytes, skip(length), length, UTF_8);
  }

  public float[] floats() {
    var stored = slice().asFloatBuffer();
    float[] floats = new float[stored.remaining()];
    stored.get(floats);
    return floats;
  }

  /** The list can't be changed, and may hold nulls. */
  public <T> List<T> list(Function<WireReader, T> read) {
    int count = readInt();
    List<T> items = new ArrayList<>(count);
    for (int item = 0; item < count; item++) {
      items.add(read.apply(this));
    }
    return Collections.unmodifiableList(items);
  }

  public long[] longs() {
    long[] longs = new long[readInt()];
    Arrays.setAll(longs, at -> readLong());
    return longs;
  }

  private int skip(int length) {
    int start = buffer.position();
    buffer.position(start + length);
    return start;
  }
}
