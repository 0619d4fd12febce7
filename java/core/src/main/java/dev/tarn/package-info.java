/**
 * Versioned, keyed tables of records, blobs and vectors on object storage. Start at {@link
 * dev.tarn.Tarn}.
 */
@NullMarked
package dev.tarn;

import org.jspecify.annotations.NullMarked;
