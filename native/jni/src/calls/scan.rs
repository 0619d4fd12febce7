use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::ffi::FFI_ArrowArray;
use futures::stream::BoxStream;
use futures::{StreamExt, stream};
use tarn_table::{Batches, Result, ScanPart, Table};
use tokio::sync::Mutex;

use crate::arrow_c;
use crate::handles::{self, Held};
use crate::rows::write_pieces;
use crate::wire::{Reader, Reply};

/// About the most that a stream hands to Java at once, so that it runs in a small heap.
pub(super) const PIECE_BYTES: usize = 256 << 10;

struct Scan {
    batches: Mutex<BoxStream<'static, Result<RecordBatch>>>,
    /// What is left of the batch that Java is reading as plain rows.
    pieces: parking_lot::Mutex<VecDeque<Reply>>,
    /// The batch that Java is reading in place.
    lent: parking_lot::Mutex<Option<Box<FFI_ArrowArray>>>,
}

impl Held for Scan {
    const NAME: &str = "scan";
}

async fn batches(table: u64, request: &mut Reader<'_>) -> Result<Batches> {
    handles::get::<Table>(table)?.scan(&described(request)?).await
}

fn described(request: &mut Reader) -> Result<tarn_table::Scan> {
    let part = |part: &mut Reader| {
        let (view, row_ids) = (part.long()? as u64, part.amount()?..part.amount()?);
        Ok(ScanPart { view, row_ids, has_pending: part.flag()?, ..Default::default() })
    };
    Ok(tarn_table::Scan {
        read: request.read_options()?,
        filter: request.optional(Reader::sql)?,
        limit: request.optional(Reader::amount)?,
        part: request.optional(part)?,
        has_row_ids: request.flag()?,
    })
}

pub async fn count(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.count_scan(described(request)?).await.map(Reply::of_long)
}

pub async fn split(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let parts = handles::get::<Table>(handle)?.split_scan(&described(request)?, request.amount()?).await?;
    let mut reply = Reply::new();
    reply.list(&parts, |reply, part| {
        reply.amounts(&[part.view, part.row_ids.start, part.row_ids.end]).byte(part.has_pending.into());
        reply.amounts(&[part.rows, part.bytes])
    });
    Ok(reply)
}

/// Once a batch has failed, every later call fails too. Going on would skip its rows.
pub(super) async fn next(scan: u64) -> Result<Option<RecordBatch>> {
    let scan = handles::get::<Scan>(scan)?;
    let mut batches = scan.batches.lock().await;
    batches
        .next()
        .await
        .transpose()
        .inspect_err(|error| *batches = stream::repeat(Err(error.clone())).boxed())
}

pub async fn start(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let Batches { schema, stream } = batches(handle, request).await?;
    let schema = arrow_c::schema_bytes(&schema)?;
    let scan =
        Scan { batches: Mutex::new(stream.fuse().boxed()), pieces: Default::default(), lent: None.into() };
    let mut reply = Reply::of_long(handles::insert(Arc::new(scan)));
    reply.bytes(&schema);
    Ok(reply)
}

/// The reply is empty at the end.
pub async fn next_rows(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    let scan = handles::get::<Scan>(handle)?;
    if scan.pieces.lock().is_empty()
        && let Some(batch) = next(handle).await?
    {
        *scan.pieces.lock() = write_pieces(&batch, PIECE_BYTES)?.into();
    }
    Ok(scan.pieces.lock().pop_front().unwrap_or_else(Reply::new))
}

/// Replies with how many batches it exported: 1, or 0 at the end.
pub async fn next_batch(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    match next(handle).await? {
        Some(batch) => arrow_c::export_batch(batch, request.long()? as u64).map(|()| Reply::of_long(1)),
        None => Ok(Reply::of_long(0)),
    }
}

/// Replies with the address of a batch that stays the scan's, or with 0 at the end.
pub async fn lend_batch(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    let batch = next(handle).await?.map(|batch| Box::new(arrow_c::to_c(batch)));
    let address = batch.as_deref().map_or(0, |batch| std::ptr::from_ref(batch).expose_provenance());
    *handles::get::<Scan>(handle)?.lent.lock() = batch;
    Ok(Reply::of_long(address as u64))
}

pub async fn export(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    arrow_c::export_stream(batches(handle, request).await?, request.long()? as u64).map(|()| Reply::new())
}
