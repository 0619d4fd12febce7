//! The few parts of a Parquet page (version 1) that Tarn handles by itself.

use std::ops::Range;

use bytes::{Buf, Bytes};
use parquet::schema::types::ColumnDescriptor;
use prost::encoding::{decode_varint, encode_varint};
use tarn_runtime::{Error, Result};

use super::codec::Codec;
use super::hybrid;

/// Pages end at the first row past this size, before they are packed.
pub const PAGE_BYTES: usize = 4 << 10;

// The header is a Thrift struct in the compact protocol. Each field begins with one of these marks.
const NEXT_IS_I32: u8 = 0x15;
const DATA_PAGE_HEADER: u8 = 0x2c;
const DICTIONARY_PAGE_HEADER: u8 = 0x4c;
const END_OF_STRUCT: u8 = 0;
const DATA_PAGE: usize = 0;
const DICTIONARY_PAGE: usize = 2;
const PLAIN: usize = 0;
const RLE: usize = 3;
const RLE_DICTIONARY: usize = 8;

/// What a page has for its values.
#[derive(Clone, Copy)]
pub enum Holds {
    Values,
    Dictionary,
    Indexes,
}

pub struct Header {
    /// As it is stored.
    pub body_bytes: usize,
    pub uncompressed_bytes: usize,
    /// Nulls and list elements count too.
    pub values: u32,
}

impl Header {
    pub fn parse(mut page: &[u8]) -> Result<Self> {
        let mut number_after = |marks: &[u8]| {
            page = page.strip_prefix(marks)?;
            u32::try_from(decode_varint(&mut page).ok()? / 2).ok()
        };
        let mut parse = || {
            let [kind, uncompressed_bytes, body_bytes] =
                [(); 3].map(|()| number_after(&[NEXT_IS_I32]));
            let inner = if kind? as usize == DICTIONARY_PAGE {
                DICTIONARY_PAGE_HEADER
            } else {
                DATA_PAGE_HEADER
            };
            Some(Self {
                body_bytes: body_bytes? as usize,
                uncompressed_bytes: uncompressed_bytes? as usize,
                values: number_after(&[inner, NEXT_IS_I32])?,
            })
        };
        parse().ok_or_else(malformed)
    }

    pub fn write(&self, holds: Holds, file: &mut Vec<u8>) {
        let write_numbers = |numbers: &[usize], file: &mut Vec<u8>| {
            for number in numbers {
                file.push(NEXT_IS_I32);
                encode_varint(2 * *number as u64, file);
            }
        };
        let (kind, inner, encodings): (_, _, &[usize]) = match holds {
            Holds::Values => (DATA_PAGE, DATA_PAGE_HEADER, &[PLAIN, RLE, RLE]),
            Holds::Dictionary => (DICTIONARY_PAGE, DICTIONARY_PAGE_HEADER, &[PLAIN]),
            Holds::Indexes => (DATA_PAGE, DATA_PAGE_HEADER, &[RLE_DICTIONARY, RLE, RLE]),
        };
        write_numbers(&[kind, self.uncompressed_bytes, self.body_bytes], file);
        file.push(inner);
        write_numbers(&[self.values as usize], file);
        write_numbers(encodings, file);
        file.extend([END_OF_STRUCT; 2]);
    }
}

/// A page's levels and values, with the rows of its fragment that it holds.
#[derive(Clone)]
pub struct Page {
    pub body: Bytes,
    pub values: u32,
    pub first_row: usize,
    pub rows: usize,
}

impl Page {
    pub fn open(mut stored: Bytes, codec: Codec, rows: Range<usize>) -> Result<Self> {
        let header = Header::parse(&stored)?;
        stored.advance(
            stored
                .len()
                .checked_sub(header.body_bytes)
                .ok_or_else(malformed)?,
        );
        Ok(Self {
            body: codec.decompress(stored, header.uncompressed_bytes)?,
            values: header.values,
            first_row: rows.start,
            rows: rows.len(),
        })
    }

    pub fn end_row(&self) -> usize {
        self.first_row + self.rows
    }

    /// The definition levels, if the leaf has any, and the values.
    pub fn split(&self, leaf: &ColumnDescriptor) -> Result<(Option<&[u8]>, &[u8])> {
        split_levels(&self.body, leaf)
    }
}

/// [`Page::split`] for a body alone.
pub fn split_levels<'a>(
    mut body: &'a [u8],
    leaf: &ColumnDescriptor,
) -> Result<(Option<&'a [u8]>, &'a [u8])> {
    if leaf.max_rep_level() > 0 {
        take_prefixed(&mut body)?;
    }
    let levels = (leaf.max_def_level() > 0)
        .then(|| take_prefixed(&mut body))
        .transpose()?;
    Ok((levels, body))
}

/// Takes bytes that follow their own length. Levels and byte arrays are both stored so.
#[inline]
pub fn take_prefixed<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = rest.try_get_u32_le().map_err(|_| malformed())?;
    rest.split_off(..length as usize).ok_or_else(malformed)
}

/// Writes levels of at most 8 bits as `(level, count)` runs, after their length.
pub fn write_levels(runs: impl Iterator<Item = (u8, usize)>, body: &mut Vec<u8>) {
    let mut encoded = Vec::new();
    for (level, count) in runs.filter(|(_, count)| *count > 0) {
        hybrid::write_repeat(level.into(), count, u8::BITS, &mut encoded);
    }
    body.extend((encoded.len() as u32).to_le_bytes());
    body.extend(encoded);
}

/// Which of the first `rows` rows of a flat column are not null.
pub fn present_rows(levels: Option<&[u8]>, rows: usize) -> Result<Vec<bool>> {
    let Some(levels) = levels else {
        return Ok(vec![true; rows]);
    };
    Ok(hybrid::decode(levels, 1, rows)?
        .iter()
        .map(|level| *level == 1)
        .collect())
}

#[cold]
pub fn malformed() -> Error {
    Error::corrupt("a page is malformed")
}
