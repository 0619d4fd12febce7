use std::time::Duration;

use tarn_table::{IndexJob, IndexOptions, Result, Table};

use crate::handles::{self, Held};
use crate::wire::{Reader, Reply};

/// A wait holds the job, so it must end now and then for `close()` to be able to cancel it.
const MAX_WAIT: Duration = Duration::from_millis(50);

impl Held for IndexJob {
    const NAME: &str = "index build";
}

fn options(request: &mut Reader) -> Result<IndexOptions> {
    Ok(IndexOptions {
        kind: request.text()?.parse()?,
        metric: request.optional(|metric| metric.text()?.parse())?,
        partitions: request.optional(Reader::size)?,
        bits: request.optional(Reader::size)?.map(|bits| bits as u32),
        centroids: request.optional(|centroids| centroids.list(Reader::floats))?,
    })
}

pub async fn set_metric(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let (column, metric) = (request.text()?, request.text()?.parse()?);
    handles::get::<Table>(handle)?.set_metric(column, metric).await.map(Reply::of_long)
}

pub async fn start_job(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let job =
        handles::get::<Table>(handle)?.start_index_job(request.text()?, request.optional(options)?).await?;
    Ok(Reply::of_long(handles::insert(job)))
}

/// The reply is empty while the job runs.
pub async fn await_job(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    match tokio::time::timeout(MAX_WAIT, handles::get::<IndexJob>(handle)?.outcome()).await {
        Ok(outcome) => outcome.map(Reply::of_long),
        Err(_) => Ok(Reply::new()),
    }
}

pub async fn job_progress(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    let (stage, share) = handles::get::<IndexJob>(handle)?.progress();
    let mut reply = Reply::new();
    reply.text(&format!("{stage:?}")).raw(&share.to_le_bytes());
    Ok(reply)
}

pub async fn train(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    Ok(Reply::of_bytes(
        &handles::get::<Table>(handle)?.train_index(request.text()?, &options(request)?).await?,
    ))
}

pub async fn build_segment(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let (model, part, parts) = (request.bytes()?, request.size()? as u32, request.size()? as u32);
    Ok(Reply::of_bytes(&handles::get::<Table>(handle)?.build_index_segment(model, part, parts).await?))
}

pub async fn commit(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let (model, segments) = (request.bytes()?, request.list(Reader::bytes)?);
    handles::get::<Table>(handle)?.commit_index(model, &segments).await.map(Reply::of_long)
}
