//! Lists a table's versions and tags.

use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use tarn_runtime::Result;

use crate::log::Version;
use crate::snapshot::{Snapshots, Source};

#[derive(Debug)]
pub struct VersionInfo {
    pub version: u64,
    pub committed_micros: u64,
    pub operation: String,
    pub base_rows: u64,
}

/// The last `limit` versions that are kept, newest first.
pub async fn list_versions(snapshots: &Snapshots, limit: u64) -> Result<Vec<VersionInfo>> {
    let describe = |version: Arc<Version>| VersionInfo {
        version: version.number(),
        committed_micros: version.manifest.committed_micros,
        operation: version.manifest.operation.clone(),
        base_rows: version.content().rows,
    };
    let log = snapshots.log();
    let last = snapshots.take(Source::Base).await?.version.number();
    let list = |newest: Arc<Version>| async move {
        let first = newest.oldest_number().max((last + 1).saturating_sub(limit));
        log.load_versions(first..=last, &newest)
            .map_ok(describe)
            .try_collect()
            .await
    };
    log.read_history(
        log.head
            .of_table(snapshots.table_id(), Duration::MAX)
            .await?,
        list,
    )
    .await
}

/// Each tag's name and version, oldest first.
pub async fn list_tags(snapshots: &Snapshots) -> Result<Vec<(String, u64)>> {
    let snapshot = snapshots.take(Source::Base).await?;
    Ok(snapshot
        .version
        .manifest
        .tags
        .iter()
        .map(|tag| (tag.name.clone(), tag.version))
        .collect())
}
