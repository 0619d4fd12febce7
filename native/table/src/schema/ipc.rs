//! Arrow IPC streams, which hold schemas and the rows of generations.

use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow::array::RecordBatch;
use arrow::buffer::Buffer;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ipc::reader::StreamDecoder;
use tarn_runtime::Result;

/// Unlike Arrow's reader, it allocates nothing on the word of a length, and doesn't panic.
pub fn decode_ipc(bytes: &[u8]) -> Result<(SchemaRef, Vec<RecordBatch>), ArrowError> {
    let malformed = || ArrowError::IpcError("the stream is malformed".to_owned());
    let decode = || {
        let (mut decoder, mut rest, mut batches) = (
            StreamDecoder::new(),
            Buffer::from_slice_ref(bytes),
            Vec::new(),
        );
        while !rest.is_empty() {
            batches.extend(decoder.decode(&mut rest)?);
        }
        decoder.finish()?;
        Ok((decoder.schema().ok_or_else(malformed)?, batches))
    };
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(malformed()))
}
