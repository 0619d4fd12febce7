use std::sync::Arc;

use arrow::array::RecordBatch;
use tarn_table::{Blob, Effort, Result, Search, Table};

use crate::handles::{self, Held};
use crate::rows::write_rows;
use crate::wire::{Reader, Reply};

impl Held for Blob {
    const NAME: &str = "blob";
}

pub(super) fn rows_reply(rows: &RecordBatch) -> Result<Reply> {
    let mut reply = Reply::new();
    write_rows(rows, &mut reply).map(|()| reply)
}

pub async fn get(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let (keys, options) = (request.list(Reader::key)?, request.read_options()?);
    let found = handles::get::<Table>(handle)?.get(&keys, &options).await?;
    let mut reply = rows_reply(&found.rows)?;
    reply.list(&found.positions, |reply, position| reply.size(*position));
    Ok(reply)
}

pub async fn take(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let (positions, columns) = (request.list(Reader::amount)?, request.columns()?);
    rows_reply(&handles::get::<Table>(handle)?.take(&positions, columns.as_deref()).await?)
}

pub async fn search(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let search = Search {
        column: request.string()?,
        queries: request.list(Reader::floats)?,
        limit: request.size()?,
        effort: Effort {
            probes: request.optional(Reader::size)?,
            graph_width: request.optional(Reader::size)?,
        },
        refine: request.optional(Reader::size)?,
        is_exact: request.flag()?,
        metric: request.optional(|metric| metric.text()?.parse())?,
        filter: request.optional(Reader::sql)?,
        read: request.read_options()?,
    };
    let found = handles::get::<Table>(handle)?.search(&search).await?;
    let mut reply = rows_reply(&found.rows)?;
    reply.list(&found.counts, |reply, count| reply.size(*count));
    Ok(reply)
}

pub async fn open_blob(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let blob =
        handles::get::<Table>(handle)?.open_blob(request.key()?, request.text()?, request.source()?).await?;
    let opened = blob.map(|blob| [blob.size() as u64, handles::insert(Arc::new(blob))]);
    let mut reply = Reply::new();
    reply.list(opened.as_slice(), |reply, size_and_handle| reply.amounts(size_and_handle));
    Ok(reply)
}

pub async fn read_blob(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let (offset, length) = (request.amount()? as usize, request.size()?);
    let bytes = handles::get::<Blob>(handle)?.read(offset..offset + length).await?;
    Ok(Reply::of_bytes(&bytes))
}
