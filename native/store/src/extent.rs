use std::ops::Range;

use tarn_runtime::{Error, Result};

pub fn checksum(bytes: &[u8]) -> u64 {
    // The fuzzer must get past the checksums to reach the parsers.
    if cfg!(fuzzing) {
        0
    } else {
        xxhash_rust::xxh3::xxh3_64(bytes)
    }
}

// `Extent`, from native/proto/extent.proto.
include!(concat!(env!("OUT_DIR"), "/tarn.store.rs"));

impl Extent {
    pub fn of(offset: u64, bytes: &[u8]) -> Self {
        Self {
            offset,
            length: bytes.len() as u64,
            checksum: checksum(bytes),
        }
    }

    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.length)
    }

    pub fn verify(&self, bytes: &[u8]) -> Result<()> {
        if checksum(bytes) == self.checksum {
            return Ok(());
        }
        Err(Error::corrupt(format_args!(
            "bytes {:?} fail their checksum",
            self.range()
        )))
    }
}
