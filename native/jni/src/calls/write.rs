use futures::TryStreamExt;
use tarn_table::{Batches, Changes, MergeInsert, Result, Table, Update, WhenAbsent, WhenMatched};

use super::arguments::Input;
use crate::arrow_c::parse_schema;
use crate::handles;
use crate::rows::{Value, build_by_shape, build_whole};
use crate::wire::{Reader, Reply, malformed};

async fn whole_rows(table: &Table, request: &mut Reader<'_>) -> Result<Batches> {
    match request.input().map_err(|error| error.context(table.uri()))? {
        Input::Typed(batches) => Ok(batches),
        Input::Files(files) => table.import(*files, false).await,
        Input::Rows(rows) => table.with_schema(|schema| build_whole(&rows, schema)).await.map(Batches::of),
    }
}

pub(super) fn changes_reply(Changes { version, inserted, updated, deleted }: Changes) -> Reply {
    Reply::of_amounts(&[version, inserted, updated, deleted])
}

pub async fn append(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let table = handles::get::<Table>(handle)?;
    table.append(whole_rows(&table, request).await?).await.map(changes_reply)
}

pub async fn overwrite(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let table = handles::get::<Table>(handle)?;
    table.overwrite(whole_rows(&table, request).await?).await.map(changes_reply)
}

pub async fn merge_insert(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let table = handles::get::<Table>(handle)?;
    let merge = MergeInsert {
        when_matched: match (request.text()?, request.optional(Reader::sql)?) {
            ("keep", _) => WhenMatched::Keep,
            ("update", condition) => WhenMatched::Update(condition),
            ("delete", _) => WhenMatched::Delete,
            ("fail", _) => WhenMatched::Fail,
            _ => return Err(malformed()),
        },
        inserts: request.flag()?,
        when_absent: match (request.flag()?, request.optional(Reader::sql)?) {
            (true, filter) => WhenAbsent::Delete(filter),
            (false, _) => WhenAbsent::Keep,
        },
    };
    let source = match request.input().map_err(|error| error.context(table.uri()))? {
        Input::Typed(batches) => batches,
        Input::Files(files) => table.import(*files, true).await?,
        Input::Rows(rows) => table.with_schema(|schema| build_by_shape(&rows, schema)).await?,
    };
    table.merge_insert(&merge, source).await.map(changes_reply)
}

pub async fn update(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let (table, row) = (handles::get::<Table>(handle)?, [Value::read(request)?]);
    let values = table.with_schema(|schema| build_by_shape(&row, schema)).await?.stream.try_next().await?;
    let update = Update {
        values: values.ok_or_else(malformed)?,
        formulas: request.list(|formula| Ok((formula.string()?, formula.sql()?)))?,
        filter: request.optional(Reader::sql)?,
    };
    table.update(&update).await.map(changes_reply)
}

pub async fn delete(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.delete(&request.sql()?).await.map(changes_reply)
}

pub async fn delete_keys(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.delete_keys(&request.list(Reader::key)?).await.map(changes_reply)
}

pub async fn ingest(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let (table, rows) = (handles::get::<Table>(handle)?, request.list(Value::read)?);
    let batch = table.with_schema(|schema| build_whole(&rows, schema)).await?;
    drop(rows);
    table.ingest(batch).await.map(|()| Reply::new())
}

pub async fn merge_wal(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.merge_wal().await.map(Reply::of_long)
}

pub async fn add_columns(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?
        .add_columns(parse_schema(request.bytes()?)?.fields())
        .await
        .map(Reply::of_long)
}

pub async fn rename_column(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.rename_column(request.text()?, request.text()?).await.map(Reply::of_long)
}

pub async fn drop_columns(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.drop_columns(&request.list(Reader::string)?).await.map(Reply::of_long)
}

pub async fn copy_to(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let (uri, storage) = (request.text()?, request.optional(Reader::storage)?);
    handles::get::<Table>(handle)?.copy_to(uri, storage).await.map(|()| Reply::new())
}
