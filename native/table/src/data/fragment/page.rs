//! The few parts of a Parquet data page (version 1) that Tarn handles by itself.

use bytes::{Buf, Bytes};
use parquet::schema::types::ColumnDescriptor;
use prost::encoding::{decode_varint, encode_varint};
use tarn_runtime::{Error, Result};

/// Pages end at the first row past this size.
pub const PAGE_BYTES: usize = 4 << 10;

// The header is a Thrift struct in the compact protocol. Each field begins with one of these marks.
const NEXT_IS_I32: u8 = 0x15;
const DATA_PAGE_HEADER: u8 = 0x2c;
const END_OF_STRUCT: u8 = 0;
const DATA_PAGE: usize = 0;
const PLAIN: usize = 0;
const RLE: usize = 3;

pub struct Header {
    pub body_bytes: usize,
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
            let [_kind, _plain_bytes, body_bytes] = [(); 3].map(|()| number_after(&[NEXT_IS_I32]));
            Some(Self {
                body_bytes: body_bytes? as usize,
                values: number_after(&[DATA_PAGE_HEADER, NEXT_IS_I32])?,
            })
        };
        parse().ok_or_else(malformed)
    }

    /// For a body that is not compressed.
    pub fn write(&self, file: &mut Vec<u8>) {
        let write_numbers = |numbers: &[usize], file: &mut Vec<u8>| {
            for number in numbers {
                file.push(NEXT_IS_I32);
                encode_varint(2 * *number as u64, file);
            }
        };
        write_numbers(&[DATA_PAGE, self.body_bytes, self.body_bytes], file);
        file.push(DATA_PAGE_HEADER);
        write_numbers(&[self.values as usize, PLAIN, RLE, RLE], file);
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
    pub fn open(mut stored: Bytes, snappy: bool, first_row: usize, rows: usize) -> Result<Self> {
        let Header { body_bytes, values } = Header::parse(&stored)?;
        stored.advance(stored.len().checked_sub(body_bytes).ok_or_else(malformed)?);
        let body = if snappy {
            // Snappy's best is 64 bytes from 3.
            if snap::raw::decompress_len(&stored).map_err(Error::corrupt)? > 22 * stored.len() {
                return Err(malformed());
            }
            snap::raw::Decoder::new()
                .decompress_vec(&stored)
                .map_err(Error::corrupt)?
                .into()
        } else {
            stored
        };
        Ok(Self {
            body,
            values,
            first_row,
            rows,
        })
    }

    pub fn end_row(&self) -> usize {
        self.first_row + self.rows
    }

    /// The definition levels, if the leaf has any, and the values.
    pub fn split(&self, leaf: &ColumnDescriptor) -> Result<(Option<&[u8]>, &[u8])> {
        let mut rest = self.body.as_ref();
        if leaf.max_rep_level() > 0 {
            take_prefixed(&mut rest)?;
        }
        let levels = (leaf.max_def_level() > 0)
            .then(|| take_prefixed(&mut rest))
            .transpose()?;
        Ok((levels, rest))
    }
}

/// Takes bytes that follow their own length. Levels and byte arrays are both stored so.
pub fn take_prefixed<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = rest.try_get_u32_le().map_err(|_| malformed())?;
    rest.split_off(..length as usize).ok_or_else(malformed)
}

/// Writes levels of at most 8 bits as `(level, count)` runs, after their length.
pub fn write_levels(runs: impl Iterator<Item = (u8, usize)>, body: &mut Vec<u8>) {
    let mut encoded = Vec::new();
    for (level, count) in runs.filter(|(_, count)| *count > 0) {
        encode_varint(2 * count as u64, &mut encoded);
        encoded.push(level);
    }
    body.extend((encoded.len() as u32).to_le_bytes());
    body.extend(encoded);
}

/// Which of the first `rows` rows of a flat column are not null.
pub fn present_rows(levels: Option<&[u8]>, rows: usize) -> Result<Vec<bool>> {
    let Some(mut levels) = levels else {
        return Ok(vec![true; rows]);
    };
    let mut present = Vec::with_capacity(rows + 8);
    while present.len() < rows {
        let run = decode_varint(&mut levels).map_err(|_| malformed())? as usize;
        if run.is_multiple_of(2) {
            let level = levels.try_get_u8().map_err(|_| malformed())?;
            present.resize(rows.min(present.len().saturating_add(run / 2)), level != 0);
        } else {
            let packed = levels.split_off(..run / 2).ok_or_else(malformed)?;
            present.extend(
                packed
                    .iter()
                    .flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1)),
            );
        }
    }
    present.truncate(rows);
    Ok(present)
}

pub fn malformed() -> Error {
    Error::corrupt("a page is malformed")
}
