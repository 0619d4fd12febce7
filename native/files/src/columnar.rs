//! Parquet and Arrow IPC, which say their types themselves.

use std::io::Read;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, GenericListArray, OffsetSizeTrait, RecordBatchReader};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use arrow::ipc::reader::{FileReader, StreamReader};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::errors::ParquetError;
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
    let builder = ParquetRecordBatchReaderBuilder::try_new(Chunks(pass.clone()))?;
    pass.expect_cursors(builder.parquet_schema().num_columns());
    let groups = builder.metadata().row_groups().iter();
    let row_bytes = groups.map(|group| group.total_byte_size() / group.num_rows().max(1)).max().unwrap_or(1);
    let batch_rows = (BATCH_BYTES / row_bytes.max(1)).clamp(1, MAX_BATCH_ROWS);
    let mask = columns
        .map_or(ProjectionMask::all(), |columns| ProjectionMask::roots(builder.parquet_schema(), columns));
    Ok(Box::new(builder.with_projection(mask).with_batch_size(batch_rows as usize).build()?))
}

pub fn damaged<E: std::fmt::Display>(format: Format) -> impl Fn(E) -> Error {
    move |error| Error::invalid(format_args!("it can't be read as {format:?}: {error}"))
}

/// Brings a column to a type that the caller has asked for. Only floats are rounded.
pub fn convert(array: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    let cast = |array, to| cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() });
    let refusal = |cause: &dyn std::fmt::Display| {
        Error::invalid(format_args!("column {:?} can't become {}: {cause}", field.name(), field.data_type()))
    };
    let converted = cast(array, field.data_type()).map_err(|error| refusal(&error))?;
    let may_differ =
        holds_floats(field.data_type()) || array.data_type().is_string() || array.data_type().is_null();
    if may_differ || cast(&converted, array.data_type()).is_ok_and(|back| back == array.clone()) {
        return Ok(converted);
    }
    Err(refusal(&"its values would change"))
}

fn holds_floats(data_type: &DataType) -> bool {
    match data_type {
        DataType::List(item) | DataType::FixedSizeList(item, _) => holds_floats(item.data_type()),
        other => other.is_floating(),
    }
}

struct Chunks(Arc<Pass>);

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
