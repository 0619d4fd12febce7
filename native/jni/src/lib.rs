//! The bridge between Java and Tarn's tables.
