//! Parquet and Arrow IPC, which say their types themselves.

mod int96;
mod ipc;
mod row_groups;

use std::io::Read;
use std::sync::Arc;

use arrow::array::{Array, AsArray, GenericListArray, OffsetSizeTrait, RecordBatch};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use tarn_runtime::{Error, Result};

use self::row_groups::Rows;
use crate::Format;
use crate::columns::Lengths;
use crate::source::{Cursor, Pass};

pub struct Opened {
    schema: SchemaRef,
    pub batches: Box<dyn Iterator<Item = Result<RecordBatch>>>,
}

/// The file's schema, with vectors in place of the lists that can be such. Only for those does it read values.
pub fn survey(
    pass: &Arc<Pass>,
    format: Format,
    has_known_type: impl Fn(&str) -> bool,
) -> Result<Schema> {
    let schema = open(pass, format, None)?.schema;
    let is_candidate = |at: &usize| {
        float_item(schema.field(*at)).is_some() && !has_known_type(schema.field(*at).name())
    };
    let candidates: Vec<usize> = (0..schema.fields().len()).filter(is_candidate).collect();
    let (mut fields, mut lengths) = (
        schema.fields().to_vec(),
        vec![Lengths::NoneYet; candidates.len()],
    );
    if !candidates.is_empty() {
        for batch in open(pass, format, Some(candidates.clone()))?.batches {
            for (lengths, lists) in lengths.iter_mut().zip(batch?.columns()) {
                lists
                    .as_list_opt::<i32>()
                    .inspect(|lists| measure(lists, lengths));
                lists
                    .as_list_opt::<i64>()
                    .inspect(|lists| measure(lists, lengths));
            }
            if lengths.iter().all(|lengths| *lengths == Lengths::Various) {
                break;
            }
        }
    }
    for (at, lengths) in candidates.into_iter().zip(lengths) {
        if let Some(vector) = float_item(schema.field(at)).and_then(|item| lengths.vector_of(item))
        {
            fields[at] = Arc::new(schema.field(at).clone().with_data_type(vector));
        }
    }
    Ok(Schema::new_with_metadata(fields, schema.metadata().clone()))
}

fn float_item(field: &Field) -> Option<&FieldRef> {
    match field.data_type() {
        DataType::List(item) | DataType::LargeList(item) if item.data_type().is_floating() => {
            Some(item)
        }
        _ => None,
    }
}

fn measure<O: OffsetSizeTrait>(lists: &GenericListArray<O>, lengths: &mut Lengths) {
    let present = lists
        .offsets()
        .lengths()
        .enumerate()
        .filter(|(row, _)| lists.is_valid(*row));
    present.for_each(|(_, length)| lengths.add(length));
}

/// Reads the given columns, or all.
pub fn open(pass: &Arc<Pass>, format: Format, columns: Option<Vec<usize>>) -> Result<Opened> {
    match format {
        Format::Parquet => open_parquet(pass, columns).map_err(damaged(format)),
        _ => ipc::open(pass, columns),
    }
}

fn open_parquet(pass: &Arc<Pass>, columns: Option<Vec<usize>>) -> Result<Opened, ParquetError> {
    let file = Chunks(pass.clone());
    let footer = ArrowReaderMetadata::load(&file, Default::default())?;
    pass.expect_cursors(footer.parquet_schema().num_columns());
    let footer = int96::widen_if_needed(&file, footer)?;
    let mut schema = Schema::new(footer.schema().fields().clone());
    let mut mask = ProjectionMask::all();
    if let Some(columns) = &columns {
        schema = schema.project(columns)?;
        mask = ProjectionMask::roots(footer.parquet_schema(), columns.iter().copied());
    }
    let mut rows = Rows::new(&file, &footer, mask)?;
    let name = pass.name().to_owned();
    let batches = std::iter::from_fn(move || {
        let batch = rows
            .next_batch()
            .map_err(damaged(Format::Parquet))
            .transpose();
        // Only the pass that reads all columns warns, so that it is said once.
        if batch.is_none()
            && columns.is_none()
            && let Some(problem) = rows.wrong_total()
        {
            tracing::warn!("{name}: {problem}; the rows that are there are imported");
        }
        batch
    });
    Ok(Opened {
        schema: Arc::new(schema),
        batches: Box::new(batches),
    })
}

fn damaged<E: std::fmt::Display>(format: Format) -> impl Fn(E) -> Error {
    move |error| Error::invalid(format_args!("it can't be read as {format:?}: {error}"))
}

#[derive(Clone)]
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
        let first = self
            .0
            .bytes_at(start)
            .map_err(|error| ParquetError::External(error.into()))?;
        if first.len() >= length {
            return Ok(first.slice(..length));
        }
        let mut bytes = vec![0; length];
        self.0.cursor(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
