//! Columns of [`Shape::Dense`](crate::schema::Shape) without nulls, whose pages are copies of Arrow's memory.

use std::ops::Range;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, make_array};
use arrow::buffer::{Buffer, MutableBuffer};
use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};
use tarn_runtime::{Error, Result};

use super::decode::overlaps;
use super::page::{Header, PAGE_BYTES, Page, write_levels};

/// The bytes of each array's vectors, or `None` if the arrays are not vectors free of nulls.
pub fn vector_bytes(arrays: &[ArrayRef], row_bytes: usize) -> Option<Vec<Buffer>> {
    let bytes = |array: &ArrayRef| {
        let vectors = array.as_fixed_size_list_opt()?;
        let numbers = vectors.values().to_data();
        let start = numbers.offset() * numbers.data_type().primitive_width()?;
        let has_nulls = vectors.null_count() + numbers.null_count() > 0;
        (!has_nulls)
            .then(|| numbers.buffers()[0].slice_with_length(start, vectors.len() * row_bytes))
    };
    arrays.iter().map(bytes).collect()
}

/// Encodes vectors of `dimensions` numbers as a column chunk.
pub fn write_vectors(
    vectors: &[Buffer],
    dimensions: usize,
    row_bytes: usize,
    leaf: ColumnDescPtr,
) -> Result<(Bytes, ColumnCloseResult), ParquetError> {
    let total_bytes: usize = vectors.iter().map(Buffer::len).sum();
    let mut chunk = Vec::with_capacity(total_bytes + total_bytes / 16);
    let mut index = OffsetIndexBuilder::new();
    let (mut preamble, mut preamble_rows) = (Vec::new(), 0);
    for values in vectors
        .iter()
        .flat_map(|buffer| buffer.chunks(PAGE_BYTES.next_multiple_of(row_bytes)))
    {
        let rows = values.len() / row_bytes;
        if rows != preamble_rows {
            (preamble, preamble_rows) =
                (page_preamble(rows, dimensions, values.len(), &leaf), rows);
        }
        let too_large = |_| ParquetError::General("a vector is too large for a page".to_owned());
        index.append_offset_and_size(
            chunk.len() as i64,
            (preamble.len() + values.len())
                .try_into()
                .map_err(too_large)?,
        );
        index.append_row_count(rows as i64);
        chunk.extend_from_slice(&preamble);
        chunk.extend_from_slice(values);
    }
    let rows = total_bytes / row_bytes;
    let metadata = ColumnChunkMetaData::builder(leaf)
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
        .set_num_values((rows * dimensions) as i64)
        .set_total_compressed_size(chunk.len() as i64)
        .set_total_uncompressed_size(chunk.len() as i64)
        .set_data_page_offset(0)
        .build()?;
    let close = ColumnCloseResult {
        bytes_written: chunk.len() as u64,
        rows_written: rows as u64,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: Some(index.build()),
    };
    Ok((chunk.into(), close))
}

/// The header and levels, which are the same for all pages of as many rows.
fn page_preamble(
    rows: usize,
    dimensions: usize,
    value_bytes: usize,
    leaf: &ColumnDescriptor,
) -> Vec<u8> {
    let mut levels = Vec::new();
    write_levels(
        (0..rows).flat_map(|_| [(0, 1), (1, dimensions - 1)]),
        &mut levels,
    );
    write_levels(
        [(leaf.max_def_level() as u8, rows * dimensions)].into_iter(),
        &mut levels,
    );
    let mut preamble = Vec::new();
    Header {
        body_bytes: levels.len() + value_bytes,
        values: (rows * dimensions) as u32,
    }
    .write(&mut preamble);
    [preamble, levels].concat()
}

/// `None` if a page has nulls, which show as missing values.
pub fn read(
    data_type: &DataType,
    leaf: &ColumnDescriptor,
    row_bytes: usize,
    pages: &[Page],
    rows: &[Range<usize>],
) -> Result<Option<ArrayRef>> {
    let count: usize = rows.iter().map(Range::len).sum();
    let mut bytes = MutableBuffer::with_capacity(count * row_bytes);
    for (page, wanted) in overlaps(pages, rows) {
        let (_, values) = page.split(leaf)?;
        if values.len() != page.rows * row_bytes {
            return Ok(None);
        }
        bytes.extend_from_slice(&values[wanted.start * row_bytes..wanted.end * row_bytes]);
    }
    let numbers = |data_type: &DataType, count| {
        ArrayData::builder(data_type.clone())
            .len(count)
            .add_buffer(bytes.into())
            .build()
    };
    let data = match data_type {
        DataType::FixedSizeList(item, size) => numbers(item.data_type(), count * *size as usize)
            .and_then(|numbers| {
                ArrayData::builder(data_type.clone())
                    .len(count)
                    .add_child_data(numbers)
                    .build()
            }),
        _ => numbers(data_type, count),
    };
    Ok(Some(make_array(data.map_err(Error::corrupt)?)))
}
