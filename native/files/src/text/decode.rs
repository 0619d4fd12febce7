//! From a file's bytes to UTF-8. The parsers check it, since they know the line.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tarn_runtime::{Error, Result};

use super::CHUNK_BYTES;
use crate::FileOptions;
use crate::source::Pass;

pub const NOT_UTF8: &str =
    "the text is not UTF-8; set the option encoding, such as to windows-1252";

pub fn open(pass: &Arc<Pass>, options: &FileOptions) -> Result<impl BufRead + use<>> {
    pass.expect_cursors(1);
    let unpacked: Box<dyn Read> = match pass.bytes_at(0)?[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(pass.cursor(0))),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(pass.cursor(0))?),
        _ => Box::new(pass.cursor(0)),
    };
    let known = |label: &String| {
        let unknown = || Error::invalid(format_args!("unknown encoding {label:?}"));
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)
    };
    // As a named encoding, UTF-8 would have its faults replaced in silence.
    let encoding = options
        .encoding
        .as_ref()
        .map(known)
        .transpose()?
        .filter(|encoding| *encoding != UTF_8);
    let mut builder = DecodeReaderBytesBuilder::new();
    builder
        .encoding(encoding)
        .bom_override(true)
        .strip_bom(true)
        .utf8_passthru(true);
    Ok(BufReader::with_capacity(64 << 10, builder.build(unpacked)))
}

/// Enough of the text to tell its format and dialect by.
pub fn start(pass: &Arc<Pass>, options: &FileOptions) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    open(pass, options)?
        .take(CHUNK_BYTES as u64)
        .read_to_end(&mut start)
        .map_err(unreadable)?;
    if start.iter().take(4).any(|byte| *byte == 0) {
        return Err(Error::invalid(
            "line 1: this is not UTF-8 text; if it is UTF-16 without a byte order mark, set the option encoding to utf-16le or utf-16be",
        ));
    }
    Ok(start)
}

pub fn unreadable(error: io::Error) -> Error {
    Error::invalid(format_args!("it can't be unpacked: {error}"))
}
