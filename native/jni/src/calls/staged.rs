//! A write that workers stage, and one machine commits.

use std::sync::Arc;

use tarn_table::{Batches, Result, Table, WriteMode, Writer};

use super::arguments::Input;
use super::write::changes_reply;
use crate::handles::{self, Held};
use crate::rows::build_whole;
use crate::wire::{Reader, Reply, malformed};

impl Held for Writer {
    const NAME: &str = "writer";
}

pub async fn new_writer(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    Ok(Reply::of_long(handles::insert(Arc::new(handles::get::<Table>(handle)?.writer().await?))))
}

pub async fn write(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let writer = handles::get::<Writer>(handle)?;
    let rows = match request.input()? {
        Input::Typed(batches) => batches,
        Input::Files(files) => writer.table().import(*files, false).await?,
        Input::Rows(rows) => Batches::of(build_whole(&rows, writer.schema())?),
    };
    writer.write(rows).await.map(|()| Reply::new())
}

pub async fn delete_rows(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Writer>(handle)?.delete(request.list(Reader::amount)?).await.map(|()| Reply::new())
}

pub async fn finish(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    Ok(Reply::of_bytes(&handles::get::<Writer>(handle)?.finish().await?))
}

pub async fn give_up(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    if let Ok(writer) = handles::get::<Writer>(handle) {
        writer.give_up().await;
    }
    Ok(Reply::new())
}

pub async fn commit(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let mode = match request.text()? {
        "append" => WriteMode::Append,
        "upsert" => WriteMode::Upsert,
        "overwrite" => WriteMode::Overwrite,
        _ => return Err(malformed()),
    };
    let (writes, once) =
        (request.list(Reader::bytes)?, request.optional(|once| Ok((once.text()?, once.amount()?)))?);
    handles::get::<Table>(handle)?.commit_staged(&writes, mode, once).await.map(changes_reply)
}
