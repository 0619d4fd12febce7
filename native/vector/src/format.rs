//! The stored messages of an index segment, from `native/proto/vector.proto`.

include!(concat!(env!("OUT_DIR"), "/tarn.vector.rs"));
