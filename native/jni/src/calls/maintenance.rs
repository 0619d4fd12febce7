use std::time::Duration;

use tarn_table::{Cleanup, Compaction, Result, Table};

use crate::handles;
use crate::rows::write_key;
use crate::wire::{Reader, Reply};

fn compaction(
    Compaction { version, fragments_removed, fragments_added, rows_purged }: Compaction,
) -> [u64; 4] {
    [version, fragments_removed, fragments_added, rows_purged]
}

fn cleanup(Cleanup { oldest_version, versions, generations, files, bytes }: Cleanup) -> [u64; 5] {
    [oldest_version, versions, generations, files, bytes]
}

fn age(request: &mut Reader) -> Result<Duration> {
    request.amount().map(Duration::from_nanos)
}

pub async fn compact(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    Ok(Reply::of_amounts(&compaction(handles::get::<Table>(handle)?.compact().await?)))
}

pub async fn plan_cleanup(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    Ok(Reply::of_amounts(&cleanup(handles::get::<Table>(handle)?.plan_cleanup(age(request)?).await?)))
}

pub async fn clean_up(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    Ok(Reply::of_amounts(&cleanup(handles::get::<Table>(handle)?.clean_up(age(request)?).await?)))
}

pub async fn maintain(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let done = handles::get::<Table>(handle)?.maintain(age(request)?).await?;
    let mut reply = Reply::of_long(done.generations_merged);
    reply
        .amounts(&compaction(done.compaction))
        .list(&done.indexes_optimized, |reply, column| reply.text(column));
    reply.amounts(&cleanup(done.cleanup));
    Ok(reply)
}

pub async fn verify(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    let found = handles::get::<Table>(handle)?.verify().await?;
    let mut reply = Reply::of_amounts(&[found.version, found.versions, found.files, found.base_rows]);
    reply.list(&Vec::from_iter(found.problems), |reply, problem| reply.text(problem));
    Ok(reply)
}

pub async fn set_aside(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    let generations = handles::get::<Table>(handle)?.set_aside_corrupt_generations().await?;
    let mut reply = Reply::new();
    reply.list(&generations, |reply, generation| {
        reply.text(&generation.name).text(&generation.problem);
        reply.list(generation.uri.as_slice(), |reply, uri| reply.text(uri));
        reply.list(generation.keys.as_slice(), |reply, keys| reply.list(keys, write_key))
    });
    Ok(reply)
}
