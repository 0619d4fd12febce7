//! Parquet and Arrow IPC, which say their types themselves.

use std::io::Read;
use std::sync::Arc;

use arrow::array::{Array, AsArray, GenericListArray, OffsetSizeTrait, RecordBatchReader};

use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use arrow::ipc::reader::{FileReader, StreamReader};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::basic::Type;
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use tarn_runtime::{Error, Result};

use crate::Format;
use crate::columns::Lengths;
use crate::format::ARROW_FILE_MAGIC;
use crate::source::{Cursor, Pass};

const BATCH_BYTES: i64 = 4 << 20;
const MAX_BATCH_ROWS: i64 = 8192;

/// The file's schema, with vectors in place of the lists that can be such. Only for those does it read values.
pub fn survey(pass: &Arc<Pass>, format: Format, has_known_type: impl Fn(&str) -> bool) -> Result<Schema> {
    let schema = open(pass, format, None)?.schema();
    let is_candidate =
        |at: &usize| float_item(schema.field(*at)).is_some() && !has_known_type(schema.field(*at).name());
    let candidates: Vec<usize> = (0..schema.fields().len()).filter(is_candidate).collect();
    let (mut fields, mut lengths) = (schema.fields().to_vec(), vec![Lengths::NoneYet; candidates.len()]);
    if !candidates.is_empty() {
        for batch in open(pass, format, Some(candidates.clone()))? {
            for (lengths, lists) in lengths.iter_mut().zip(batch.map_err(damaged(format))?.columns()) {
                lists.as_list_opt::<i32>().inspect(|lists| measure(lists, lengths));
                lists.as_list_opt::<i64>().inspect(|lists| measure(lists, lengths));
            }
            if lengths.iter().all(|lengths| *lengths == Lengths::Various) {
                break;
            }
        }
    }
    for (at, lengths) in candidates.into_iter().zip(lengths) {
        if let Some(vector) = float_item(schema.field(at)).and_then(|item| lengths.vector_of(item)) {
            fields[at] = Arc::new(schema.field(at).clone().with_data_type(vector));
        }
    }
    Ok(Schema::new_with_metadata(fields, schema.metadata().clone()))
}

fn float_item(field: &Field) -> Option<&FieldRef> {
    match field.data_type() {
        DataType::List(item) | DataType::LargeList(item) if item.data_type().is_floating() => Some(item),
        _ => None,
    }
}

fn measure<O: OffsetSizeTrait>(lists: &GenericListArray<O>, lengths: &mut Lengths) {
    let present = lists.offsets().lengths().enumerate().filter(|(row, _)| lists.is_valid(*row));
    present.for_each(|(_, length)| lengths.add(length));
}

/// Reads the given columns, or all.
pub fn open(
    pass: &Arc<Pass>,
    format: Format,
    columns: Option<Vec<usize>>,
) -> Result<Box<dyn RecordBatchReader>> {
    if format == Format::Parquet {
        return open_parquet(pass, columns).map_err(damaged(format));
    }
    pass.expect_cursors(1);
    if pass.bytes_at(0)?.starts_with(ARROW_FILE_MAGIC) {
        Ok(Box::new(FileReader::try_new(pass.cursor(0), columns).map_err(damaged(format))?))
    } else {
        Ok(Box::new(StreamReader::try_new(pass.cursor(0), columns).map_err(damaged(format))?))
    }
}

fn open_parquet(
    pass: &Arc<Pass>,
    columns: Option<Vec<usize>>,
) -> Result<Box<dyn RecordBatchReader>, ParquetError> {
    let file = Chunks(pass.clone());
    let footer = ArrowReaderMetadata::load(&file, Default::default())?;
    pass.expect_cursors(footer.parquet_schema().num_columns());
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
        file.clone(),
        crate::int96::widen_if_needed(&file, footer)?,
    );
    let row_bytes = builder.metadata().row_groups().iter().map(row_bytes).max().unwrap_or(1);
    let batch_rows = (BATCH_BYTES / row_bytes.max(1)).clamp(1, MAX_BATCH_ROWS);
    let mask = columns
        .map_or(ProjectionMask::all(), |columns| ProjectionMask::roots(builder.parquet_schema(), columns));
    Ok(Box::new(builder.with_projection(mask).with_batch_size(batch_rows as usize).build()?))
}

/// About what a row takes once it is decoded.
fn row_bytes(group: &RowGroupMetaData) -> i64 {
    /// A dictionary hides the size of its values, unless the writer has noted it. None is larger than all together.
    const GUESSED_VALUE_BYTES: i64 = 4 << 10;
    let rows = group.num_rows().max(1);
    let per_row = group.columns().iter().map(|chunk| match chunk.unencoded_byte_array_data_bytes() {
        Some(bytes) => bytes.max(chunk.uncompressed_size()) / rows,
        None if chunk.column_type() == Type::BYTE_ARRAY => {
            (chunk.uncompressed_size() / rows).max(chunk.uncompressed_size().min(GUESSED_VALUE_BYTES))
        }
        None => chunk.uncompressed_size().max(chunk.num_values().saturating_mul(4)) / rows,
    });
    per_row.fold(0, i64::saturating_add)
}

pub fn damaged<E: std::fmt::Display>(format: Format) -> impl Fn(E) -> Error {
    move |error| Error::invalid(format_args!("it can't be read as {format:?}: {error}"))
}

#[derive(Clone)]
pub(crate) struct Chunks(Arc<Pass>);

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for Chunks {
    type T = Cursor;

    fn get_read(&self, start: u64) -> Result<Cursor, ParquetError> {
        Ok(self.0.cursor(start))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        // A damaged length must not become an allocation.
        if start.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF("the file ends too early".to_owned()));
        }
        let first = self.0.bytes_at(start).map_err(|error| ParquetError::External(error.into()))?;
        if first.len() >= length {
            return Ok(first.slice(..length));
        }
        let mut bytes = vec![0; length];
        self.0.cursor(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
