//! JSON rows, read as they arrive.

use std::sync::Arc;

use parking_lot::Mutex;
use tarn_table::{JsonBatch, JsonStream, Result, Table};

use crate::handles::Held;

pub type JsonReader = Mutex<JsonStream>;

impl Held for JsonReader {
    const NAME: &str = "JSON reader";
}

pub async fn new_json_reader() -> Result<Arc<JsonReader>> {
    Ok(Arc::default())
}

/// Takes the next bytes, or `None` at the end.
pub async fn push_json(reader: Arc<JsonReader>, bytes: Option<&[u8]>) -> Result<()> {
    match bytes {
        Some(bytes) => reader.lock().push(bytes),
        None => reader.lock().end(),
    }
    Ok(())
}

/// `None` if no further row has arrived whole.
pub async fn next_json_rows(
    reader: Arc<JsonReader>,
    table: Arc<Table>,
) -> Result<Option<JsonBatch>> {
    table.read_json(&reader).await
}
