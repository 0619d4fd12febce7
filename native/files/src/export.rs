use std::mem;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::ipc::writer::FileWriter;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use tarn_runtime::{Error, ErrorKind, Result};

const ROW_GROUP_BYTES: usize = 64 << 20;

/// Turns batches into the bytes of one file, a piece at a time.
pub enum Encoder {
    Parquet(Box<ArrowWriter<Vec<u8>>>),
    Arrow(Box<FileWriter<Vec<u8>>>),
}

impl Encoder {
    pub fn parquet(schema: SchemaRef) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .build();
        Ok(Self::Parquet(
            ArrowWriter::try_new(Vec::new(), schema, Some(properties))
                .map_err(failed)?
                .into(),
        ))
    }

    pub fn arrow(schema: SchemaRef) -> Result<Self> {
        Ok(Self::Arrow(
            FileWriter::try_new(Vec::new(), &schema)
                .map_err(failed)?
                .into(),
        ))
    }

    /// Takes the next batch, or none at the end, and gives the bytes that are ready.
    pub fn encode(&mut self, batch: Option<&RecordBatch>) -> Result<Vec<u8>> {
        // Both writers count positions themselves, so what they have written can be taken from under them.
        match self {
            Self::Parquet(writer) => {
                match batch {
                    Some(batch) => writer.write(batch).map_err(failed)?,
                    None => drop(writer.finish().map_err(failed)?),
                }
                if writer.memory_size() >= ROW_GROUP_BYTES {
                    writer.flush().map_err(failed)?;
                }
                Ok(mem::take(writer.inner_mut()))
            }
            Self::Arrow(writer) => {
                match batch {
                    Some(batch) => writer.write(batch).map_err(failed)?,
                    None => writer.finish().map_err(failed)?,
                }
                Ok(mem::take(writer.get_mut()))
            }
        }
    }
}

fn failed(error: impl std::fmt::Display) -> Error {
    ErrorKind::Unsupported.error(format_args!(
        "the rows can't be written in this format: {error}"
    ))
}
