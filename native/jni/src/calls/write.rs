use tarn_table::{Batches, Result, Table};

use crate::handles;
use crate::rows::read_rows;
use crate::wire::{Reader, Reply};

fn input(table: &Table, request: &mut Reader) -> Result<Batches> {
    request.input(Some(table.schema())).map_err(|error| error.context(table.uri()))
}

pub async fn append(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let table = handles::get::<Table>(handle)?;
    table.append(input(&table, request)?).await.map(Reply::of_long)
}

pub async fn overwrite(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let table = handles::get::<Table>(handle)?;
    table.overwrite(input(&table, request)?).await.map(Reply::of_long)
}

pub async fn ingest(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let table = handles::get::<Table>(handle)?;
    let rows = read_rows(request, &table.schema()).map_err(|error| error.context(table.uri()))?;
    table.ingest(rows).await.map(|()| Reply::new())
}

pub async fn merge_wal(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.merge_wal().await.map(Reply::of_long)
}

pub async fn create_tag(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.create_tag(request.text()?).await.map(Reply::of_long)
}

pub async fn restore_tag(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.restore_tag(request.text()?).await.map(Reply::of_long)
}

pub async fn restore_version(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.restore_version(request.amount()?).await.map(Reply::of_long)
}

pub async fn copy_to(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let (uri, storage) = (request.text()?, request.optional(Reader::storage)?);
    handles::get::<Table>(handle)?.copy_to(uri, storage).await.map(|()| Reply::new())
}
