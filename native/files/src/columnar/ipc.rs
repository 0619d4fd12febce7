//! Arrow IPC. Arrow's readers stop where a file's footer or a stream's end marker tells them to, so this also makes
//! sure that they leave no rows behind.

use std::io::{BufRead, Read, Seek};
use std::sync::Arc;

use arrow::error::ArrowError;
use arrow::ipc::reader::{FileReader, StreamReader, read_footer_length};
use arrow::ipc::{MessageHeader, root_as_footer, root_as_message};
use tarn_runtime::Result;

use super::{Opened, damaged};
use crate::Format;
use crate::format::ARROW_FILE_MAGIC;
use crate::source::{Cursor, Pass};

/// The footer's length, and the magic.
const TRAILER_BYTES: u64 = 10;

pub fn open(pass: &Arc<Pass>, columns: Option<Vec<usize>>) -> Result<Opened> {
    pass.expect_cursors(1);
    let is_file = pass.bytes_at(0)?.starts_with(ARROW_FILE_MAGIC);
    let opened = if is_file {
        open_file(pass, columns)
    } else {
        open_stream(pass, columns)
    };
    opened.map_err(damaged(Format::Arrow))
}

fn open_stream(pass: &Arc<Pass>, columns: Option<Vec<usize>>) -> Result<Opened, ArrowError> {
    let mut reader = StreamReader::try_new(pass.cursor(0), columns)?;
    let schema = reader.schema();
    let mut next_batch = move || match reader.next() {
        None if skip_padding(reader.get_mut())? => Err(fault(
            "more follows the end of the stream; give each stream as a file of its own",
        )),
        batch => batch.transpose(),
    };
    let batches =
        std::iter::from_fn(move || next_batch().map_err(damaged(Format::Arrow)).transpose());
    Ok(Opened {
        schema,
        batches: Box::new(batches),
    })
}

fn open_file(pass: &Arc<Pass>, columns: Option<Vec<usize>>) -> Result<Opened, ArrowError> {
    let reader = FileReader::try_new(pass.cursor(0), columns)?;
    let (schema, listed) = (reader.schema(), reader.num_batches());
    ensure_footer_lists_each_batch_once(pass)?;
    // The reader ends without an error at a message that is empty.
    let mut reader = reader.fuse();
    let batches = (0..listed).map(move |_| {
        let batch = reader
            .next()
            .unwrap_or_else(|| Err(fault("the footer lists a batch that is not there")));
        batch.map_err(damaged(Format::Arrow))
    });
    Ok(Opened {
        schema,
        batches: Box::new(batches),
    })
}

/// Looks only into the gaps between the messages that the footer lists.
fn ensure_footer_lists_each_batch_once(pass: &Arc<Pass>) -> Result<(), ArrowError> {
    let trailer_start = pass.size().saturating_sub(TRAILER_BYTES);
    let footer_bytes = read_footer_length(read_array(&mut pass.cursor(trailer_start))?)? as u64;
    let footer_start = trailer_start.saturating_sub(footer_bytes);
    let footer = read_at_most(&mut pass.cursor(footer_start), footer_bytes)?;
    let footer = root_as_footer(&footer).map_err(|error| fault(&error.to_string()))?;
    let blocks = footer
        .recordBatches()
        .into_iter()
        .chain(footer.dictionaries())
        .flatten();
    let mut listed: Vec<(u64, u64)> = blocks
        .map(|block| {
            (
                block.offset() as u64,
                block
                    .bodyLength()
                    .saturating_add(block.metaDataLength().into()) as u64,
            )
        })
        .collect();
    listed.sort_unstable();
    if listed.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        return Err(fault("the footer lists a batch twice"));
    }
    let mut gap_start = ARROW_FILE_MAGIC.len() as u64;
    for (start, bytes) in listed.into_iter().chain([(footer_start, 0)]) {
        if gap_start < start && has_batch_before(pass.cursor(gap_start), start)? {
            return Err(fault("it has a batch of rows that its footer doesn't list"));
        }
        gap_start = start.saturating_add(bytes);
    }
    Ok(())
}

fn has_batch_before(mut cursor: Cursor, end: u64) -> Result<bool, ArrowError> {
    const MESSAGE_MARKER: [u8; 4] = [0xff; 4];
    while skip_padding(&mut cursor)?
        && cursor.position() < end
        && read_array(&mut cursor)? == MESSAGE_MARKER
    {
        let header_bytes = u32::from_le_bytes(read_array(&mut cursor)?);
        let header = read_at_most(&mut cursor, header_bytes.into())?;
        let Ok(message) = root_as_message(&header) else {
            break;
        };
        if message.header_type() == MessageHeader::RecordBatch {
            return Ok(true);
        }
        cursor.seek_relative(message.bodyLength().max(0))?;
    }
    Ok(false)
}

/// Passes over zeros, and says whether anything follows them.
fn skip_padding(cursor: &mut Cursor) -> Result<bool, ArrowError> {
    loop {
        let ahead = cursor.fill_buf()?;
        match ahead.iter().take_while(|byte| **byte == 0).count() {
            0 => return Ok(!ahead.is_empty()),
            zeros => cursor.consume(zeros),
        }
    }
}

fn read_array<const N: usize>(cursor: &mut Cursor) -> Result<[u8; N], ArrowError> {
    let mut bytes = [0; N];
    cursor.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// A damaged length must not become an allocation.
fn read_at_most(cursor: &mut Cursor, length: u64) -> Result<Vec<u8>, ArrowError> {
    let mut bytes = Vec::new();
    cursor.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn fault(problem: &str) -> ArrowError {
    ArrowError::IpcError(problem.to_owned())
}
