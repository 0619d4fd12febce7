//! JSON rows, read as they arrive.

use std::sync::Arc;

use parking_lot::Mutex;
use tarn_table::{JsonStream, Result, Table};

use super::read::rows_reply;
use crate::handles::{self, Held};
use crate::wire::{Reader, Reply};

impl Held for Mutex<JsonStream> {
    const NAME: &str = "JSON reader";
}

pub async fn new_reader(_: u64, _: &mut Reader<'_>) -> Result<Reply> {
    Ok(Reply::of_long(handles::insert(Arc::new(Mutex::new(JsonStream::default())))))
}

/// Takes the next bytes, or none at the end.
pub async fn push(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let stream = handles::get::<Mutex<JsonStream>>(handle)?;
    match request.optional(Reader::bytes)? {
        Some(bytes) => stream.lock().push(bytes),
        None => stream.lock().end(),
    }
    Ok(Reply::new())
}

/// Replies with some rows for a table and then their lines, or with nothing if no row has arrived whole.
pub async fn next_rows(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let stream = handles::get::<Mutex<JsonStream>>(handle)?;
    let table = handles::get::<Table>(request.amount()?)?;
    let Some(batch) = table.read_json(&stream).await? else { return Ok(Reply::new()) };
    let mut reply = rows_reply(&batch.rows)?;
    reply.amounts(&batch.lines);
    Ok(reply)
}
