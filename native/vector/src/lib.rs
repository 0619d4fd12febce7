//! Vector indexes: kernels, training, quantizers, shuffle and search.
