use std::sync::Arc;

use tarn_table::{Error, Result, Session, SessionOptions, SessionStats};

use super::arguments::Input;
use crate::handles::{self, Held};
use crate::wire::{Reader, Reply};

impl Held for Session {
    const NAME: &str = "session";
}

pub async fn global(_: u64, _: &mut Reader<'_>) -> Result<Reply> {
    Ok(Reply::of_long(handles::insert(Session::global())))
}

pub async fn new(_: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let defaults = SessionOptions::default();
    let options = SessionOptions {
        cache_bytes: request.optional(Reader::amount)?.unwrap_or(defaults.cache_bytes),
        cache_data: request.flag()?,
        memory_budget_bytes: request
            .optional(Reader::amount)?
            .map_or(defaults.memory_budget_bytes, |bytes| bytes as usize),
        cpu_threads: request.optional(Reader::size)?.unwrap_or(defaults.cpu_threads),
        spill_dir: request.optional(Reader::text)?.map_or(defaults.spill_dir, Into::into),
        auto_merge: request.flag()?,
    };
    Ok(Reply::of_long(handles::insert(Session::new(options))))
}

pub async fn close(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    if let Ok(session) = handles::get::<Session>(handle) {
        session.close().await;
    }
    Ok(Reply::new())
}

pub async fn stats(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    let SessionStats { stores, generations_opened, generations_written, wal_merges, background_failures } =
        handles::get::<Session>(handle)?.stats().await;
    let mut reply = Reply::new();
    reply
        .amounts(&[stores.stores_built, stores.store_hits, stores.active_stores])
        .amounts(&[stores.requests, stores.bytes_read, stores.bytes_written])
        .amounts(&[stores.cache_hits, stores.cache_misses, stores.cache_bytes])
        .amounts(&[generations_opened, generations_written, wal_merges, background_failures]);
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
    let Input::Typed(rows) = request.input().map_err(|error| error.context(uri))? else {
        return Err(Error::invalid("a new table needs a schema for its rows").context(uri));
    };
    let table = handles::get::<Session>(handle)?.create(uri, options, key, rows).await?;
    Ok(Reply::of_long(handles::insert(Arc::new(table))))
}

pub async fn drop_table(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Session>(handle)?.drop_table(request.text()?, &request.open_options()?.storage).await?;
    Ok(Reply::new())
}
