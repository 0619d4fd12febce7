mod names;

pub use names::FileKind;

include!(concat!(env!("OUT_DIR"), "/tarn.table.rs"));
