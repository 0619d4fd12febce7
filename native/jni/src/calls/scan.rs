use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::stream::BoxStream;
use futures::{StreamExt, stream};
use tarn_table::{Batches, Result, Table};
use tokio::sync::Mutex;

use super::read::rows_reply;
use crate::arrow_c;
use crate::handles::{self, Held};
use crate::wire::{Reader, Reply};

struct Scan(Mutex<BoxStream<'static, Result<RecordBatch>>>);

impl Held for Scan {
    const NAME: &str = "scan";
}

async fn batches(table: u64, request: &mut Reader<'_>) -> Result<Batches> {
    handles::get::<Table>(table)?
        .scan(
            &request.read_options()?,
            request.optional(Reader::sql)?.as_ref(),
            request.optional(Reader::amount)?,
        )
        .await
}

/// Once a batch has failed, every later call fails too. Going on would skip its rows.
async fn next(scan: u64) -> Result<Option<RecordBatch>> {
    let scan = handles::get::<Scan>(scan)?;
    let mut batches = scan.0.lock().await;
    batches
        .next()
        .await
        .transpose()
        .inspect_err(|error| *batches = stream::repeat(Err(error.clone())).boxed())
}

pub async fn start(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let Batches { schema, stream } = batches(handle, request).await?;
    let schema = arrow_c::schema_bytes(&schema)?;
    let mut reply = Reply::of_long(handles::insert(Arc::new(Scan(Mutex::new(stream.fuse().boxed())))));
    reply.bytes(&schema);
    Ok(reply)
}

/// The reply is empty at the end.
pub async fn next_rows(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    next(handle).await?.as_ref().map_or_else(|| Ok(Reply::new()), rows_reply)
}

/// Replies with how many batches it exported: 1, or 0 at the end.
pub async fn next_batch(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    match next(handle).await? {
        Some(batch) => arrow_c::export_batch(batch, request.long()? as u64).map(|()| Reply::of_long(1)),
        None => Ok(Reply::of_long(0)),
    }
}

pub async fn export(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    arrow_c::export_stream(batches(handle, request).await?, request.long()? as u64).map(|()| Reply::new())
}
