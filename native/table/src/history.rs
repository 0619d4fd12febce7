//! Earlier versions of a table: listing them, finding them, and going back to them.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{Error, ErrorKind, Result};

use crate::commit::Commit;
use crate::format::{Manifest, WalState};
use crate::rules::Rule;
use crate::state::TableState;
use crate::table::lost;
use crate::version::{Origin, Version};

use crate::{Source, Table};

const PARALLEL_MANIFESTS: usize = 32;
const MAX_RESTARTS: usize = 8;

#[derive(Debug)]
pub struct VersionInfo {
    pub version: u64,
    pub committed_micros: u64,
    pub operation: String,
    pub base_rows: u64,
}

impl Table {
    /// The last `limit` versions that are kept, newest first.
    pub async fn versions(&self, limit: u64) -> Result<Vec<VersionInfo>> {
        let describe = |version: Arc<Version>| VersionInfo {
            version: version.number(),
            committed_micros: version.manifest.committed_micros,
            operation: version.manifest.operation.clone(),
            base_rows: version.content().rows,
        };
        self.run(async {
            let last = self.view(Source::Base).await?.version.number();
            let list = |newest: Arc<Version>| async move {
                let first = newest.oldest_number().max((last + 1).saturating_sub(limit));
                self.state.load_versions(first..=last, &newest).map_ok(describe).try_collect().await
            };
            self.state.read_history(self.state.head.of_table(self.id(), Duration::MAX).await?, list).await
        })
        .await
    }

    /// Commits a new version with the schema, rows and indexes of a tag.
    pub async fn restore_tag(&self, name: &str) -> Result<u64> {
        self.restore(async { self.state.tagged(&self.known(), name).await }).await
    }

    pub async fn restore_version(&self, number: u64) -> Result<u64> {
        self.restore(self.state.numbered(number, Duration::MAX)).await
    }

    /// `target` is only awaited once the newest version is known.
    async fn restore(&self, target: impl Future<Output = Result<Arc<Version>>>) -> Result<u64> {
        self.transact(|start, scratch| async move {
            let target = target.await?;
            target.ensure_table(self.id())?;
            let draft = |commit: &Commit| {
                if !commit.base.keeps(&target) {
                    return Err(commit.conflict("the version was cleaned up, or its tag was changed"));
                }
                let mut draft = Manifest { content: target.content().clone(), ..commit.reset_draft()? };
                draft.last_restore_version = draft.version;
                draft.content.keep_metrics_of(commit.base.content());
                let (restored, now) = (&target.schema.all, &commit.base.schema.all);
                if restored.columns.iter().any(|column| !column.field.is_nullable() && !now.has(column)) {
                    // Rows that were ingested while this ran can't be given a value for it. They count as earlier.
                    let epoch = draft.wal.epoch + 1;
                    draft.wal = WalState { epoch, oldest_epoch: epoch, ..Default::default() };
                }
                Ok(draft)
            };
            let commit = Commit::begin(&self.state, &start, &scratch, "restore").await?;
            Ok(commit.run_changing_columns(draft).await?.number())
        })
        .await
    }
}

impl TableState {
    /// With any lag but none, it may give a stray. That does for a commit, which checks that the version is kept.
    pub async fn numbered(&self, number: u64, lag: Duration) -> Result<Arc<Version>> {
        let version = Version::load(&self.folder, Origin::Numbered(number), self.head.known().as_ref()).await;
        let newest = self.head.within(lag).await;
        let (first, last) = newest.map(|newest| (newest.oldest_number(), newest.number()))?;
        // What is stored under a number behind the cutoff may be a stalled writer's.
        if number < first || version.as_ref().is_err_and(|error| error.kind() == ErrorKind::ObjectMissing) {
            return Err(not_found(format_args!(
                "there is no version {number}; the table has {first} to {last}"
            )));
        }
        version
    }

    /// The version that was the newest at that time.
    pub async fn as_of(&self, newest: Arc<Version>, micros: u64) -> Result<Arc<Version>> {
        let found =
            self.read_history(newest, |newest| async move { self.last_until(&newest, micros).await }).await?;
        found.ensure_not_dropped()?;
        if found.manifest.committed_micros > micros {
            return Err(not_found(format_args!(
                "the oldest version, {}, is from after that time",
                found.number()
            )));
        }
        Ok(found)
    }

    /// The last version that was committed by that time, or else the oldest.
    pub async fn last_until(&self, newest: &Arc<Version>, micros: u64) -> Result<Arc<Version>> {
        let (mut found, mut numbers) = (newest.clone(), newest.oldest_number()..newest.number());
        if newest.manifest.committed_micros <= micros {
            return Ok(found);
        }
        while !numbers.is_empty() {
            let middle = numbers.start.midpoint(numbers.end);
            let version = Version::load(&self.folder, Origin::Numbered(middle), Some(newest)).await?;
            let is_early = version.manifest.committed_micros <= micros;
            numbers = if is_early { middle + 1..numbers.end } else { numbers.start..middle };
            if is_early || found.manifest.committed_micros > micros {
                found = version;
            }
        }
        Ok(found)
    }

    /// Reads the versions that `newest` keeps. If another cleanup takes some away meanwhile it starts again, even
    /// where none was missing: a stalled writer may have put a stray in its place.
    pub async fn read_history<T, Read>(
        &self,
        newest: Arc<Version>,
        read: impl Fn(Arc<Version>) -> Read,
    ) -> Result<T>
    where
        Read: Future<Output = Result<T>>,
    {
        let read = &read;
        self.read_kept(newest, |newest| async move {
            let (oldest, value) = (newest.oldest_number(), read(newest).await?);
            if self.head.last_manifest().await?.oldest_number() > oldest
                && Rule::OldManifestsAreConfirmed.holds()
            {
                return Err(ErrorKind::ObjectMissing.error("a version was cleaned up"));
            }
            Ok(value)
        })
        .await
    }

    /// Reads files that `newest` keeps, and starts again if a cleanup takes some away.
    pub async fn read_kept<T, Read>(
        &self,
        mut newest: Arc<Version>,
        read: impl Fn(Arc<Version>) -> Read,
    ) -> Result<T>
    where
        Read: Future<Output = Result<T>>,
    {
        for _ in 0..MAX_RESTARTS {
            match read(newest.clone()).await {
                Err(error) if error.kind() == ErrorKind::ObjectMissing => {
                    let cutoff = newest.manifest.cutoff;
                    newest = self.head.last_manifest().await?;
                    if newest.manifest.cutoff == cutoff {
                        return Err(lost(error));
                    }
                }
                outcome => return outcome,
            }
        }
        Err(ErrorKind::Conflict.error("other cleanups kept removing versions"))
    }

    /// Newest first.
    pub fn load_versions<'a>(
        &'a self,
        numbers: RangeInclusive<u64>,
        like: &'a Arc<Version>,
    ) -> BoxStream<'a, Result<Arc<Version>>> {
        let load = move |number| Version::load(&self.folder, Origin::Numbered(number), Some(like));
        stream::iter(numbers.rev()).map(load).buffered(PARALLEL_MANIFESTS).boxed()
    }
}

fn not_found(message: impl std::fmt::Display) -> Error {
    ErrorKind::VersionNotFound.error(message)
}
