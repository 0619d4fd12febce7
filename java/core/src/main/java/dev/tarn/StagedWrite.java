package dev.tarn;

import java.io.Serializable;

/** Names the files of a finished {@link TableWriter}, which no version has yet. It is small. */
public final class StagedWrite implements Serializable {
  private static final long serialVersionUID = 1L;

  final byte[] bytes;

  StagedWrite(byte[] bytes) {
    this.bytes = bytes;
  }
}
