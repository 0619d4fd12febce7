//! A frame puts a checksum, the format version and feature flags in front of a message. Most files need none,
//! since whatever points to them has their checksum. Nothing points to a manifest or a WAL generation.

use bytes::{Buf, BufMut, Bytes};
use prost::Message;
use tarn_runtime::{Error, ErrorKind, Result};
use tarn_store::checksum;

use super::Features;

pub const FORMAT_VERSION: u32 = 1;

pub type Magic = [u8; 4];
pub const MANIFEST: Magic = *b"TRNM";
pub const GENERATION: Magic = *b"TRNG";
pub const SNAPSHOT: Magic = *b"TRNS";
pub const INDEX_STEP: Magic = *b"TRNI";
pub const STAGED_WRITE: Magic = *b"TRNW";

const CHECKED_FROM: usize = 12;
const HEADER_BYTES: usize = 36;

pub struct Unframed<M> {
    pub message: M,
    /// False if the frame has a writer flag that this release does not know.
    pub writable: bool,
}

pub fn encode(magic: Magic, message: &impl Message) -> Vec<u8> {
    encode_with(magic, Features::default(), message)
}

pub fn encode_with(magic: Magic, features: Features, message: &impl Message) -> Vec<u8> {
    encode_as(
        magic,
        FORMAT_VERSION,
        features.split_by_need().map(|flags| flags.0),
        &message.encode_to_vec(),
    )
}

fn encode_as(magic: Magic, format_version: u32, flags: [u64; 2], message: &[u8]) -> Vec<u8> {
    let mut frame = Vec::with_capacity(HEADER_BYTES + message.len());
    frame.put_slice(&magic);
    frame.put_u64_le(0);
    frame.put_u32_le(message.len() as u32);
    frame.put_u32_le(format_version);
    flags.into_iter().for_each(|flags| frame.put_u64_le(flags));
    frame.put_slice(message);
    let sum = checksum(&frame[CHECKED_FROM..]);
    frame[magic.len()..CHECKED_FROM].copy_from_slice(&sum.to_le_bytes());
    frame
}

/// The length of the frame that `start` begins.
pub fn length(start: &[u8]) -> Result<usize> {
    let mut length = start
        .get(CHECKED_FROM..HEADER_BYTES)
        .ok_or_else(truncated)?;
    Ok(HEADER_BYTES + length.get_u32_le() as usize)
}

pub fn decode<M: Message + Default>(magic: Magic, bytes: &Bytes) -> Result<Unframed<M>> {
    let length = length(bytes)?;
    let mut frame = bytes.get(..length).ok_or_else(truncated)?;
    if frame.get_u32_le().to_le_bytes() != magic || frame.get_u64_le() != checksum(frame) {
        return Err(Error::corrupt("the object fails its checksum"));
    }
    frame.advance(size_of::<u32>());
    let format_version = frame.get_u32_le();
    let reader_flags = frame.get_u64_le();
    let writer_flags = frame.get_u64_le();
    if format_version > FORMAT_VERSION || !Features(reader_flags).are_known() {
        return Err(ErrorKind::Unsupported.error(format_args!(
            "it has format version {format_version} and features {reader_flags:#x}, and Tarn {} reads version \
             {FORMAT_VERSION} with features {:#x}; upgrade dev.tarn:tarn-core to read it",
            env!("CARGO_PKG_VERSION"), Features::known().0
        )));
    }
    let message = M::decode(frame).map_err(Error::corrupt)?;
    Ok(Unframed {
        message,
        writable: Features(writer_flags).are_known(),
    })
}

/// For what a caller has carried from another machine.
pub fn decode_transferred<M: Message + Default>(
    magic: Magic,
    bytes: &[u8],
    what: &str,
) -> Result<M> {
    let unframed = decode(magic, &Bytes::copy_from_slice(bytes));
    Ok(unframed
        .map_err(|error| Error::invalid(error).context(format_args!("not {what}")))?
        .message)
}

fn truncated() -> Error {
    Error::corrupt("the object is truncated")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Id;

    fn kind_of(frame: Vec<u8>) -> Result<bool, ErrorKind> {
        decode::<Id>(MANIFEST, &frame.into())
            .map(|unframed| unframed.writable)
            .map_err(|error| error.kind())
    }

    #[test]
    fn what_a_newer_release_wrote_is_refused() {
        assert_eq!(kind_of(encode_as(MANIFEST, 1, [0, 0], &[])), Ok(true));
        assert_eq!(
            kind_of(encode_as(MANIFEST, 1, [0, 1 << 63], &[])),
            Ok(false)
        );
        assert_eq!(
            kind_of(encode_as(MANIFEST, 1, [1 << 63, 0], &[])),
            Err(ErrorKind::Unsupported)
        );
        assert_eq!(
            kind_of(encode_as(MANIFEST, 2, [0, 0], &[])),
            Err(ErrorKind::Unsupported)
        );
    }

    #[test]
    fn any_flipped_bit_or_cut_is_noticed() {
        let frame = encode(MANIFEST, &Id { high: 1, low: 2 });
        for at in 0..frame.len() {
            let mut flipped = frame.clone();
            flipped[at] ^= 1;
            assert_eq!(kind_of(flipped), Err(ErrorKind::Corrupt));
            assert_eq!(kind_of(frame[..at].to_vec()), Err(ErrorKind::Corrupt));
        }
    }
}
