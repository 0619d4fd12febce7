package dev.tarn;

/** How far apart two vectors are. A smaller distance is always nearer. */
public enum Metric {
  /** The squared Euclidean distance. */
  L2,
  /** One minus the cosine of the angle. */
  COSINE,
  /** The inner product, negated. */
  DOT
}
