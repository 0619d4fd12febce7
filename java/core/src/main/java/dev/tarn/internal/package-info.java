/** The bridge to the native library. Not an API: anything here may change in any release. */
@NullMarked
package dev.tarn.internal;

import org.jspecify.annotations.NullMarked;
