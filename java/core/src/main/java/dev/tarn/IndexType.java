package dev.tarn;

/**
 * The kinds of vector index. Each sorts vectors into partitions, of which a search reads the
 * nearest. {@link #IVF_RQ} suits most uses.
 */
public enum IndexType {
  /** Whole vectors: exact distances, and as large as the column. */
  IVF_FLAT,
  /** 8 bits a dimension. */
  IVF_SQ,
  /** Product quantization, at 2 bits a dimension. Use it with {@link Search#refine}. */
  IVF_PQ,
  /** RaBitQ, at 1 to 8 bits a dimension. */
  IVF_RQ,
  /** Like {@link #IVF_SQ}, in fewer partitions that are searched through a graph. */
  IVF_HNSW_SQ,
  /** Like {@link #IVF_RQ}, in fewer partitions that are searched through a graph. */
  IVF_HNSW_RQ
}
