use tarn_table::{Result, Table};

use crate::handles;
use crate::wire::{Reader, Reply};

pub async fn versions(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let versions = handles::get::<Table>(handle)?.versions(request.amount()?).await?;
    let mut reply = Reply::new();
    reply.list(&versions, |reply, version| {
        reply
            .amounts(&[version.version, version.committed_micros, version.base_rows])
            .text(&version.operation)
    });
    Ok(reply)
}

pub async fn tags(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    let tags = handles::get::<Table>(handle)?.tags().await?;
    let mut reply = Reply::new();
    reply.list(&tags, |reply, (name, version)| reply.text(name).amounts(&[*version]));
    Ok(reply)
}

pub async fn create_tag(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?
        .create_tag(request.text()?, request.optional(Reader::amount)?)
        .await
        .map(Reply::of_long)
}

pub async fn move_tag(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?
        .move_tag(request.text()?, request.optional(Reader::amount)?)
        .await
        .map(Reply::of_long)
}

pub async fn delete_tag(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.delete_tag(request.text()?).await.map(|()| Reply::new())
}

pub async fn restore_tag(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.restore_tag(request.text()?).await.map(Reply::of_long)
}

pub async fn restore_version(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Table>(handle)?.restore_version(request.amount()?).await.map(Reply::of_long)
}
