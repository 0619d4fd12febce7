//! Reads other programs' Parquet files.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::{Schema, SchemaRef};
use futures::{StreamExt, TryStreamExt, stream};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use tarn_runtime::{Error, Result};

use crate::Batches;

const BATCH_BYTES: i64 = 4 << 20;
const MAX_BATCH_ROWS: i64 = 8192;

/// The rows of local files, one after another. The schema is the first file's, with a column nullable
/// if it is so in any. Every file is opened once here, so that a bad one fails before any is read.
pub fn read_parquet(files: Vec<PathBuf>) -> Result<Batches> {
    let mut schema: Option<SchemaRef> = None;
    for path in &files {
        let own = open(path)?.schema();
        schema = Some(schema.map_or(own.clone(), |first| nullable_like(&first, &own)));
    }
    let schema = schema.ok_or_else(|| Error::invalid("no files were given"))?;
    let read = move |path: PathBuf| {
        let mut reader = open(&path)?;
        let batches = std::iter::from_fn(move || guarded(&path, || next(&mut reader)).transpose());
        Ok::<_, Error>(stream::iter(batches))
    };
    Ok(Batches { schema, stream: stream::iter(files).map(read).try_flatten().boxed() })
}

fn nullable_like(first: &Schema, other: &Schema) -> SchemaRef {
    let fields = first.fields().iter().map(|field| {
        let may_lack = other.field_with_name(field.name()).map_or(true, |twin| twin.is_nullable());
        field.as_ref().clone().with_nullable(field.is_nullable() || may_lack)
    });
    Arc::new(Schema::new_with_metadata(fields.collect::<Vec<_>>(), first.metadata().clone()))
}

fn open(path: &Path) -> Result<ParquetRecordBatchReader> {
    guarded(path, || {
        let file = File::open(path).map_err(Error::invalid)?;
        let builder = ParquetRecordBatchReaderBuilder::try_new(file).map_err(not_parquet)?;
        let groups = builder.metadata().row_groups().iter();
        let row_bytes =
            groups.map(|group| group.total_byte_size() / group.num_rows().max(1)).max().unwrap_or(1);
        let batch_rows = (BATCH_BYTES / row_bytes.max(1)).clamp(1, MAX_BATCH_ROWS);
        builder.with_batch_size(batch_rows as usize).build().map_err(not_parquet)
    })
}

fn next(reader: &mut ParquetRecordBatchReader) -> Result<Option<RecordBatch>> {
    reader.next().transpose().map_err(not_parquet)
}

fn not_parquet(error: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("not a Parquet file that can be read: {error}"))
}

/// The parquet crate panics on some damaged files.
fn guarded<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(not_parquet("it is damaged")));
    outcome.map_err(|error| error.context(path.display()))
}
