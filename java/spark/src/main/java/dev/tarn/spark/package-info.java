/**
 * Tarn on Spark: the format {@code tarn}, {@link dev.tarn.spark.TarnCatalog}, and {@link
 * dev.tarn.spark.TarnSpark}.
 */
package dev.tarn.spark;
