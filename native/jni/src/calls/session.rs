use std::sync::Arc;

use tarn_table::{Error, Result, Session, SessionOptions, without_secrets};

use super::arguments::Input;
use crate::handles::{self, Held};
use crate::wire::{Reader, Reply};

impl Held for Session {
    const NAME: &str = "session";
}

pub async fn new(_: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let mut options = SessionOptions::beside_heap(request.amount()?);
    let stores = &mut options.stores;
    stores.cache_bytes = request.optional(Reader::amount)?.unwrap_or(stores.cache_bytes);
    stores.second_cache = request.optional(|cache| Ok((cache.string()?, cache.storage()?)))?;
    stores.second_cache_bytes = request.optional(Reader::amount)?.unwrap_or(stores.second_cache_bytes);
    stores.max_requests = request.optional(Reader::size)?.unwrap_or(stores.max_requests);
    let options = SessionOptions {
        memory_budget_bytes: request
            .optional(Reader::amount)?
            .map_or(options.memory_budget_bytes, |bytes| bytes as usize),
        cpu_threads: request.size()?,
        spill_dir: request.optional(Reader::text)?.map_or(options.spill_dir, Into::into),
        cache_data: request.flag()?,
        auto_merge: request.flag()?,
        records_latencies: request.flag()?,
        ..options
    };
    Ok(Reply::of_long(handles::insert(Session::new(options)?)))
}

pub async fn close(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    if let Ok(session) = handles::get::<Session>(handle) {
        session.close().await;
    }
    crate::events::await_delivery().await;
    Ok(Reply::new())
}

pub async fn stats(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    let (mut stats, mut reply) = (handles::get::<Session>(handle)?.stats().await, Reply::new());
    stats.gauges.push(("handles.open", handles::count()));
    for values in [stats.counts, stats.gauges] {
        reply.list(&values, |reply, (name, value)| reply.text(name).amounts(&[*value]));
    }
    reply.list(&stats.latencies, |reply, latencies| {
        reply
            .text(latencies.name)
            .amounts(&[latencies.total_nanos])
            .list(&latencies.buckets, |reply, bucket| reply.amounts(bucket))
    });
    Ok(reply)
}

pub async fn set_auto_merge(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Session>(handle)?.set_auto_merge(request.flag()?);
    Ok(Reply::new())
}

pub async fn open(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let table = handles::get::<Session>(handle)?.open(request.text()?, request.open_options()?).await?;
    Ok(Reply::of_long(handles::insert(Arc::new(table))))
}

pub async fn create(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let (uri, options, key) = (request.text()?, request.open_options()?, request.optional(Reader::text)?);
    let (session, blame) =
        (handles::get::<Session>(handle)?, |error: Error| error.context(without_secrets(uri)));
    let rows = match request.input().map_err(blame)? {
        Input::Typed(rows) => rows,
        Input::Files(files) => session.import(uri, &options.storage, key, *files).await?,
        Input::Rows(_) => return Err(blame(Error::invalid("a new table needs a schema for its rows"))),
    };
    let table = session.create(uri, options, key, rows).await?;
    Ok(Reply::of_long(handles::insert(Arc::new(table))))
}

pub async fn drop_table(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Session>(handle)?.drop_table(request.text()?, &request.storage()?).await?;
    Ok(Reply::new())
}

pub async fn list_tables(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let tables = handles::get::<Session>(handle)?.list_tables(request.text()?, &request.storage()?).await?;
    let mut reply = Reply::new();
    reply.list(&tables, |reply, path| reply.text(path));
    Ok(reply)
}
