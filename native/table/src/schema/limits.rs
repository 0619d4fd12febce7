//! Sizes past which a call is refused, before it can exhaust the process's memory. docs/guarantees.md lists them.
//! They are for new input alone: what is stored already stays readable if one is lowered.

use arrow::datatypes::{DataType, Fields};
use tarn_runtime::{Error, Result};

pub const MAX_LEAF_COLUMNS: usize = 8192;
pub const MAX_DIMENSIONS: i32 = 65_536;
/// What a row's columns of fixed size take, even where they are null.
pub const MAX_FIXED_ROW_BYTES: usize = 16 << 20;
/// A blob of 1 GiB, and the rest of its row.
pub const MAX_ROW_BYTES: usize = (1 << 30) + (64 << 20);
/// A generation is written and read whole.
pub const MAX_INGEST_BYTES: usize = 256 << 20;
/// Rows that are held all at once. Java has no larger array.
const MAX_CALL_BYTES: usize = 2 << 30;
/// What a stream may fetch ahead of its reader, unless one piece is larger.
const MAX_AHEAD_BYTES: u64 = 512 << 20;

/// What a value takes at the least. A null takes as much.
pub fn fixed_bytes(data_type: &DataType) -> usize {
    match data_type {
        DataType::FixedSizeList(item, size) => {
            fixed_bytes(item.data_type()).saturating_mul(*size as usize)
        }
        DataType::FixedSizeBinary(size) => *size as usize,
        DataType::Struct(fields) => fixed_row_bytes(fields),
        other => other.primitive_width().unwrap_or(1),
    }
}

pub fn fixed_row_bytes(fields: &Fields) -> usize {
    fields
        .iter()
        .map(|field| fixed_bytes(field.data_type()))
        .fold(0, usize::saturating_add)
}

/// For so many things of that size.
pub fn ensure_call_holds(count: usize, bytes: usize) -> Result<()> {
    if count.saturating_mul(bytes) <= MAX_CALL_BYTES {
        return Ok(());
    }
    Err(Error::invalid(
        "the rows take over 2 GiB; take fewer at once, or open large values as blobs",
    ))
}

/// How many pieces a stream fetches ahead, where it would like `most`.
pub fn pieces_ahead(largest_bytes: u64, most: usize) -> usize {
    (MAX_AHEAD_BYTES / largest_bytes.max(1)).clamp(1, most as u64) as usize
}
