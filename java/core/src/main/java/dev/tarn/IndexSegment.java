package dev.tarn;

import java.io.Serializable;

/** Points to a stored part of an index that is not committed yet. See {@link Table#trainIndex}. */
public final class IndexSegment implements Serializable {
  private static final long serialVersionUID = 1L;

  final byte[] bytes;

  IndexSegment(byte[] bytes) {
    this.bytes = bytes;
  }
}
