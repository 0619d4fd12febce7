package dev.tarn;

import java.io.Serializable;

/**
 * What training has learnt, for indexing the rows that the table had then. See {@link
 * Table#trainIndex}.
 */
public final class IndexModel implements Serializable {
  private static final long serialVersionUID = 1L;

  final byte[] bytes;

  IndexModel(byte[] bytes) {
    this.bytes = bytes;
  }
}
