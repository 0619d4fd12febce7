//! A second copy of a fragment's small columns, row by row, so that a remote lookup takes one request and not one for
//! each column. It lies where other programs don't look. The page table has it as one more leaf, each of whose pages
//! is a few rows as an Arrow IPC stream.

use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::compute::{BatchCoalescer, concat_batches};
use arrow::error::ArrowError;
use arrow::ipc::MetadataVersion;
use arrow::ipc::writer::{IpcWriteOptions, StreamWriter};
use tarn_runtime::{Error, Result};

use super::decode::overlaps;
use super::page::{Page, malformed};
use super::plain::PlainPage;
use crate::schema::{Column, Projection, TableSchema, array_bytes, decode_ipc};

/// In the page table, in place of a column's id. Those begin at 1.
pub const FIELD_ID: u32 = 0;
pub const BLOCK_BYTES: usize = 16 << 10;
/// What a column's values may take on average. For larger ones the copy would cost too much.
const MAX_VALUE_BYTES: usize = 4 << 10;
/// Each block describes its columns anew, so in a wide table blocks are larger.
const BLOCK_BYTES_PER_COLUMN: usize = 512;
const ALIGNMENT_BYTES: usize = 8;

/// The ids of the columns that are copied, and the pages.
pub fn encode(
    schema: &TableSchema,
    batches: &[RecordBatch],
    is_left_out: impl Fn(&Column) -> bool,
) -> Result<(Vec<u32>, Vec<PlainPage>), ArrowError> {
    let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
    let bytes_of = |at: usize| {
        batches
            .iter()
            .map(|batch| array_bytes(batch.column(at)))
            .sum::<usize>()
    };
    let sizes = (0..schema.all.columns.len()).map(|at| (at, bytes_of(at)));
    let (small, sizes): (Vec<usize>, Vec<usize>) = sizes
        .filter(|(at, bytes)| {
            *bytes <= rows * MAX_VALUE_BYTES && !is_left_out(&schema.all.columns[*at])
        })
        .unzip();
    if small.is_empty() {
        return Ok(Default::default());
    }
    let block_bytes = BLOCK_BYTES.max(small.len() * BLOCK_BYTES_PER_COLUMN);
    let block_rows = (block_bytes * rows / sizes.iter().sum::<usize>().max(1)).clamp(1, rows);
    let mut blocks = BatchCoalescer::new(schema.all.arrow.project(&small)?.into(), block_rows);
    let mut pages = Vec::new();
    for (at, batch) in batches.iter().enumerate() {
        blocks.push_batch(batch.project(&small)?)?;
        if at + 1 == batches.len() {
            blocks.finish_buffered_batch()?;
        }
        while let Some(block) = blocks.next_completed_batch() {
            pages.push(encode_block(&block)?);
        }
    }
    Ok((
        small.iter().map(|at| schema.all.columns[*at].id).collect(),
        pages,
    ))
}

fn encode_block(block: &RecordBatch) -> Result<PlainPage, ArrowError> {
    let options = IpcWriteOptions::try_new(ALIGNMENT_BYTES, false, MetadataVersion::V5)?;
    let bare = block
        .schema()
        .as_ref()
        .clone()
        .with_metadata(std::collections::HashMap::new());
    let mut writer = StreamWriter::try_new_with_options(Vec::new(), &bare, options)?;
    writer.write(block)?;
    let rows = block.num_rows() as u32;
    Ok(PlainPage {
        back: writer.into_inner()?.into(),
        values: rows,
        rows,
        ..Default::default()
    })
}

/// `field_ids` are those of the copy, which has all of `columns`.
pub fn decode(
    field_ids: &[u32],
    columns: &Projection,
    pages: &[Page],
    rows: &[Range<usize>],
) -> Result<RecordBatch> {
    let wanted: Vec<_> = overlaps(pages, rows).collect();
    let mut parts = Vec::new();
    for in_page in wanted.chunk_by(|a, b| a.0.first_row == b.0.first_row) {
        let page = in_page[0].0;
        let (_, mut batches) = decode_ipc(&page.body).map_err(Error::corrupt)?;
        let block = batches.pop().filter(|block| block.num_rows() == page.rows);
        let block = columns.adapt(field_ids, &block.ok_or_else(malformed)?)?;
        parts.extend(
            in_page
                .iter()
                .map(|(_, rows)| block.slice(rows.start, rows.len())),
        );
    }
    concat_batches(&columns.arrow, &parts).map_err(Error::invalid)
}
