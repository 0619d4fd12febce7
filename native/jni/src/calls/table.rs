//! What a table says about itself.

use tarn_table::{Result, Table};

use crate::arrow_c::schema_bytes;
use crate::handles::{self, Held};
use crate::wire::{Reader, Reply};

impl Held for Table {
    const NAME: &str = "table";
}

pub async fn version(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    Ok(Reply::of_long(handles::get::<Table>(handle)?.version()))
}

pub async fn schema(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    Ok(Reply::of_bytes(&schema_bytes(&handles::get::<Table>(handle)?.schema())?))
}

pub async fn key_column(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    let mut reply = Reply::new();
    reply.list(handles::get::<Table>(handle)?.key_column().as_slice(), |reply, name| reply.text(name));
    Ok(reply)
}

pub async fn info(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    let info = handles::get::<Table>(handle)?.info().await?;
    let mut reply = Reply::of_long(info.version);
    reply.int(info.format_version as i32).amounts(&[
        info.base_rows,
        info.fragments,
        info.size_bytes,
        info.deleted_rows,
        info.pending_generations,
    ]);
    reply.list(&info.maintenance_due, |reply, step| reply.text(step));
    reply.list(&info.indexes, |reply, index| {
        reply.text(&index.column).text(&index.kind).text(&index.metric);
        reply.int(index.partitions as i32).int(index.bits as i32).amounts(&[
            index.rows,
            index.unindexed_rows,
            index.size_bytes,
        ])
    });
    reply.list(&info.missing_indexes, |reply, column| reply.text(column));
    reply.list(&info.metrics, |reply, (column, metric)| reply.text(column).text(metric));
    Ok(reply)
}

pub async fn files(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    let files = handles::get::<Table>(handle)?.files().await?;
    let mut reply = Reply::new();
    reply.list(&files, |reply, file| {
        reply
            .text(&file.uri)
            .amounts(&[file.rows, file.deleted_rows, file.size_bytes])
            .byte(file.is_readable_as_is.into())
    });
    Ok(reply)
}

pub async fn snapshot(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    let (uri, snapshot) = handles::get::<Table>(handle)?.snapshot().await?;
    let mut reply = Reply::new();
    reply.text(&uri).bytes(&snapshot);
    Ok(reply)
}

pub async fn prewarm(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.prewarm().await.map(|()| Reply::new())
}
