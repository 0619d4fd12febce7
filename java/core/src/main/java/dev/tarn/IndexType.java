package dev.tarn;

/** The kinds of vector index. */
public enum IndexType {
  /** Partitions of RaBitQ codes, of 1 to 8 bits a dimension. */
  IVF_RQ
}
