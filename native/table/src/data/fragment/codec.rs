//! Compresses the bodies of pages.

use std::cell::RefCell;

use bytes::Bytes;
use parquet::basic::Compression;
use tarn_runtime::{Error, Result};
use zstd::zstd_safe::{CCtx, DCtx, compress_bound, get_error_name};

use super::page::malformed;

/// No larger body is stored with Zstandard, so a damaged length can't become a large allocation.
pub const MAX_ZSTD_BYTES: usize = 1 << 20;
/// On pages this small, higher levels gain little.
const ZSTD_LEVEL: i32 = 1;
/// Snappy's best is 64 bytes from 3.
const MAX_SNAPPY_RATIO: usize = 22;

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    None,
    Snappy,
    Zstd,
}

impl From<Codec> for Compression {
    fn from(codec: Codec) -> Self {
        match codec {
            Codec::None => Self::UNCOMPRESSED,
            Codec::Snappy => Self::SNAPPY,
            Codec::Zstd => Self::ZSTD(Default::default()),
        }
    }
}

// Setting a codec up takes as long as a page does, so each thread keeps those that it has used.
thread_local! {
    static SNAPPY_ENCODER: RefCell<Box<snap::raw::Encoder>> = RefCell::new(snap::raw::Encoder::new().into());
    static ZSTD_COMPRESSOR: RefCell<CCtx<'static>> = RefCell::default();
    static ZSTD_DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::default();
}

impl Codec {
    pub fn compress(self, body: &[u8]) -> Result<Vec<u8>> {
        match self {
            Self::None => Ok(body.to_vec()),
            Self::Snappy => SNAPPY_ENCODER
                .with_borrow_mut(|encoder| encoder.compress_vec(body))
                .map_err(Error::internal),
            Self::Zstd => {
                let mut packed = Vec::with_capacity(compress_bound(body.len()));
                let outcome = ZSTD_COMPRESSOR
                    .with_borrow_mut(|context| context.compress(&mut packed, body, ZSTD_LEVEL));
                outcome
                    .map(|_| packed)
                    .map_err(|code| Error::internal(get_error_name(code)))
            }
        }
    }

    pub fn decompress(self, stored: Bytes, plain_bytes: usize) -> Result<Bytes> {
        let mut plain;
        let length = match self {
            Self::None => return Ok(stored),
            Self::Snappy if plain_bytes <= MAX_SNAPPY_RATIO * stored.len() => {
                plain = vec![0; plain_bytes];
                snap::raw::Decoder::new()
                    .decompress(&stored, &mut plain)
                    .ok()
            }
            Self::Zstd if plain_bytes <= MAX_ZSTD_BYTES => {
                plain = Vec::with_capacity(plain_bytes);
                ZSTD_DECOMPRESSOR
                    .with_borrow_mut(|context| context.decompress(&mut plain, &stored).ok())
            }
            _ => return Err(malformed()),
        };
        (length == Some(plain_bytes))
            .then(|| plain.into())
            .ok_or_else(malformed)
    }
}
