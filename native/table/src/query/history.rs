//! Lists a table's versions and tags.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use tarn_runtime::Result;

use crate::format::Manifest;
use crate::log::{VERSIONS_PER_DIGEST, Version};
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
    let log = snapshots.log();
    let last = snapshots.take(Source::Base).await?.version.number();
    let list = |newest: Arc<Version>| async move {
        let wanted = newest.oldest_number().max((last + 1).saturating_sub(limit))..=last;
        let mut found = BTreeMap::new();
        // A manifest describes some versions before it, unless the first release has committed one of them.
        for step in [VERSIONS_PER_DIGEST, 1] {
            let is_read = |number: &u64| {
                (number.is_multiple_of(step) || *number == last) && !found.contains_key(number)
            };
            let numbers: Vec<u64> = wanted.clone().filter(is_read).collect();
            let mut versions = log.load_versions(numbers.into_iter(), &newest);
            while let Some(version) = versions.try_next().await? {
                found.extend(described_by(&version.manifest).map(|info| (info.version, info)));
            }
        }
        Ok(found
            .into_values()
            .rev()
            .filter(|info| wanted.contains(&info.version))
            .collect())
    };
    log.read_history(
        log.head
            .of_table(snapshots.table_id(), Duration::MAX)
            .await?,
        list,
    )
    .await
}

fn described_by(manifest: &Manifest) -> impl Iterator<Item = VersionInfo> {
    let mut committed_micros = manifest.committed_micros;
    let own = VersionInfo {
        version: manifest.version,
        committed_micros,
        operation: manifest.operation.clone(),
        base_rows: manifest.content.rows,
    };
    let earlier = manifest
        .earlier_versions
        .iter()
        .rev()
        .zip((0..manifest.version).rev());
    [own]
        .into_iter()
        .chain(earlier.map(move |(earlier, version)| {
            committed_micros = committed_micros.saturating_sub(earlier.lasted_micros);
            VersionInfo {
                version,
                committed_micros,
                operation: earlier.operation.clone(),
                base_rows: earlier.rows,
            }
        }))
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
