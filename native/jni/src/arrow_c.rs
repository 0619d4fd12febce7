//! Bulk data crosses through Arrow's C data interface, without a copy. Java vouches for each address.

use arrow::array::{Array, RecordBatch, RecordBatchIterator, RecordBatchReader, StructArray};

use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;
use arrow::ffi::FFI_ArrowArray;
use arrow::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};

use arrow::ipc::writer::StreamWriter;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_table::{Batches, Error, Result, decode_ipc};

use crate::entry::wait;

fn pointer<T>(address: u64) -> Result<*mut T> {
    let pointer = std::ptr::with_exposed_provenance_mut::<T>(address as usize);
    if pointer.is_null() || !pointer.is_aligned() {
        return Err(Error::invalid(format_args!(
            "{address:#x} is not the address of an Arrow C struct"
        )));
    }
    Ok(pointer)
}

/// Takes the stream at `address`, and leaves a released one there.
pub fn import_stream(address: u64) -> Result<Batches> {
    let failed = |error| Error::invalid(format_args!("the Arrow stream failed: {error}"));
    // SAFETY: the caller gave the address of a live ArrowArrayStream, and waits for this call.
    let reader = unsafe { RecordBatchStreamReader::from_raw(pointer(address)?) }.map_err(failed)?;
    // The importer trusts offsets and UTF-8. What is stored must be readable.
    let validated = |batch: RecordBatch| {
        batch
            .columns()
            .iter()
            .try_for_each(|array| array.to_data().validate_full())
            .map(|()| batch)
    };
    Ok(Batches {
        schema: reader.schema(),
        stream: stream::iter(reader)
            .map(move |batch| validated(batch?))
            .map_err(failed)
            .boxed(),
    })
}

pub fn to_c(batch: RecordBatch) -> FFI_ArrowArray {
    FFI_ArrowArray::new(&StructArray::from(batch).into_data())
}

pub fn export_batch(batch: RecordBatch, address: u64) -> Result<()> {
    let target = pointer::<FFI_ArrowArray>(address)?;
    // SAFETY: the caller gave the address of an ArrowArray that holds nothing, and waits for this call.
    unsafe { target.write(to_c(batch)) };
    Ok(())
}

pub fn export_stream(Batches { schema, mut stream }: Batches, address: u64) -> Result<()> {
    let target = pointer::<FFI_ArrowArrayStream>(address)?;
    // The exporter aborts on a message with a NUL in it.
    let to_arrow =
        |error: Error| ArrowError::ExternalError(error.to_string().replace('\0', " ").into());
    let batches = std::iter::from_fn(move || {
        wait(stream.try_next(), || false)
            .map_err(to_arrow)
            .transpose()
    });
    let exported = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, schema)));
    // SAFETY: the caller gave the address of an ArrowArrayStream that holds nothing, and waits for this call.
    unsafe { target.write(exported) };
    Ok(())
}

/// Schemas cross as IPC messages, which Java can read without an allocator.
pub fn schema_bytes(schema: &Schema) -> Result<Vec<u8>> {
    StreamWriter::try_new(Vec::new(), schema)
        .and_then(StreamWriter::into_inner)
        .map_err(Error::internal)
}

pub fn parse_schema(bytes: &[u8]) -> Result<SchemaRef> {
    decode_ipc(bytes)
        .map(|(schema, _)| schema)
        .map_err(Error::invalid)
}

pub fn parse_stream(bytes: &[u8]) -> Result<Batches> {
    let failed = |error| {
        Error::invalid(format_args!(
            "not an Arrow IPC stream that can be read: {error}"
        ))
    };
    let (schema, batches) = decode_ipc(bytes).map_err(failed)?;
    Ok(Batches {
        schema,
        stream: stream::iter(batches).map(Ok).boxed(),
    })
}
