//! Moves pending rows into the base, and retires epochs.

use std::sync::Arc;
use std::time::Duration;

use tarn_runtime::{Count, ErrorKind, Result};

use super::pending::Survivors;
use super::{PendingRows, View};
use crate::change::Change;
use crate::commit::Commit;
use crate::format::{Id, Manifest, WalState};
use crate::scratch::Scratch;
use crate::stage::Staged;
use crate::state::TableState;
use crate::version::Version;

const GENERATIONS_PER_EPOCH: u64 = if cfg!(test) { 4 } else { 256 };
const MAX_RESTARTS: usize = 32;

impl TableState {
    /// Returns a version that has all that was acknowledged before the call.
    pub async fn merge_wal(self: &Arc<Self>, table_id: Id) -> Result<Arc<Version>> {
        let view = self.view(table_id, Duration::ZERO).await?;
        if view.pending.is_empty() {
            return Ok(view.version.clone());
        }
        let _turn = self.merge_turn.lock().await;
        let merged = Box::pin(self.merge_through(view)).await?;
        let wal = &merged.manifest.wal;
        if wal.oldest_epoch == wal.epoch {
            return Ok(merged);
        }
        // If this fails, the caller still has what it asked for, and the next merge drains the epoch.
        let drain = async { self.merge_view(self.view(table_id, Duration::ZERO).await?.as_ref()).await };
        Ok(Box::pin(drain).await.unwrap_or(merged))
    }

    /// Like [`Self::merge_wal`] for a caller that is about to commit, in one trip where nothing is pending. A row
    /// that the listing misses, because it was merged and cleaned up, is in a version that the commit will meet.
    pub async fn merge_wal_if_listed(self: &Arc<Self>, table_id: Id) -> Result<()> {
        let known = self.head.of_table(table_id, Duration::MAX).await?;
        let listed = self.list_wal(&known).await?;
        if !View::new(known, listed)?.pending.is_empty() {
            Box::pin(self.merge_wal(table_id)).await?;
        }
        Ok(())
    }

    /// Merges until the generations that are pending in `first` no longer are, whoever merges them.
    async fn merge_through(self: &Arc<Self>, first: Arc<View>) -> Result<Arc<Version>> {
        let table_id = first.version.table_id();
        let mut view = first.clone();
        let mut restarts = 0;
        loop {
            // Another thread may have merged while this one waited its turn.
            if self.head.known().is_some_and(|known| known.manifest.wal == view.version.manifest.wal) {
                match self.merge_view(&view).await {
                    Ok(merged) => return Ok(merged),
                    Err(error) => match self.explain(&view.version, error).await {
                        error if is_lost_race(error.kind()) && restarts < MAX_RESTARTS => restarts += 1,
                        error => return Err(error),
                    },
                }
            }
            view = self.view(table_id, Duration::ZERO).await?;
            if !first.wal_ends().iter().any(|end| view.pending.binary_search(end).is_ok()) {
                return Ok(view.version.clone());
            }
        }
    }

    async fn merge_view(&self, view: &View) -> Result<Arc<Version>> {
        let start = &view.version;
        start.ensure_writable()?;
        let wal = advanced(view);
        if wal == start.manifest.wal {
            return Ok(start.clone());
        }
        let scratch = Scratch::new(self);
        let version = scratch.guard(async {
            let Survivors { rows, shadowing } = self.surviving_rows(view).await?;
            let rows = PendingRows::stream(rows, start.schema.all.clone());
            let staged = Staged::write(self, &scratch, &start.schema, rows).await?;
            // Once a shadowing row is deleted, readers see the pending row that this merge would drop.
            let change = Change { relied_on: shadowing, ..Change::checked_against(start, staged) };
            let draft = |commit: &Commit| match commit.draft()? {
                draft if draft.wal == start.manifest.wal => Ok(Manifest { wal: wal.clone(), ..draft }),
                _ => Err(commit.conflict("another writer merged the WAL")),
            };
            Ok(change.commit_as(Commit::begin(self, start, &scratch, "merge").await?, draft).await?.0)
        });
        version.await.inspect(|_| self.session.metrics.add(Count::WalMerges, 1))
    }
}

/// A new view settles each of these: another merge landed, a transaction took or freed a key, or a merged
/// generation was cleaned up.
fn is_lost_race(kind: ErrorKind) -> bool {
    matches!(kind, ErrorKind::Conflict | ErrorKind::DuplicateKey | ErrorKind::SnapshotExpired)
}

/// The state of the WAL once all of the view is merged.
fn advanced(view: &View) -> WalState {
    let mut wal = view.version.manifest.wal.clone();
    for end in view.wal_ends() {
        wal.positions.retain(|position| !position.is_in_shard_of(&end));
        wal.positions.push(end);
    }
    if wal.oldest_epoch < wal.epoch {
        // Only a listing sent after the epoch ended is sure to hold all that was acknowledged in it.
        if view.epoch_before_listing == wal.epoch {
            wal.oldest_epoch = wal.epoch;
            wal.positions.retain(|position| position.epoch >= wal.oldest_epoch);
        }
    } else if wal.positions.iter().map(|position| position.number).sum::<u64>() >= GENERATIONS_PER_EPOCH {
        wal.epoch += 1;
    }
    wal.set_aside = wal.set_aside.iter().filter(|name| !wal.has_passed(name)).copied().collect();
    wal
}
