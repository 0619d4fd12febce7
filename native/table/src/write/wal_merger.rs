//! Moves pending rows into the base. One commit adds the rows and notes their generations as merged, so every version
//! has each row either in its base or pending. The generations stay until a cleanup, for readers of earlier versions.

use std::sync::Arc;
use std::time::Duration;

use tarn_runtime::{Count, ErrorKind, Instant, Result, sleep};

use super::Change;
use crate::data::StagedRows;
use crate::format::{Id, Manifest, WalState};
use crate::log::{Commit, Version};
use crate::snapshot::{PendingRows, Snapshot, Source, VisibleRows};
use crate::wal::{Listing, Wal, WalView};

const GENERATIONS_PER_EPOCH: u64 = if cfg!(test) { 4 } else { 256 };
const MAX_RESTARTS: usize = 32;

pub struct WalMerger {
    pub wal: Arc<Wal>,
    /// Threads of one process take turns to merge, since racing would only waste requests.
    turn: tokio::sync::Mutex<()>,
}

impl WalMerger {
    pub fn new(wal: Arc<Wal>) -> Arc<Self> {
        Arc::new(Self {
            wal,
            turn: Default::default(),
        })
    }

    /// Returns a version that has all that was acknowledged before the call.
    pub async fn merge(&self, table_id: Id) -> Result<Arc<Version>> {
        let view = self.wal.view(table_id, Duration::ZERO).await?;
        if view.pending.is_empty() {
            return Ok(view.version.clone());
        }
        let _turn = self.turn.lock().await;
        let merged = Box::pin(self.merge_through(view)).await?;
        let wal = &merged.manifest.wal;
        if wal.oldest_epoch == wal.epoch {
            return Ok(merged);
        }
        // The caller doesn't wait for leases. A later merge ends the old epoch, unless the new one is full before that.
        let wait = self.wal.time_left_of_leases(&merged);
        if !wait.is_zero() {
            if merged_in_epoch(wal) < GENERATIONS_PER_EPOCH {
                return Ok(merged);
            }
            sleep(wait).await;
        }
        // The merge has begun a new epoch, and a second one ends the old.
        // If that fails, the caller still has what it asked for, and the next merge drains the epoch.
        let drain = async {
            self.merge_view(self.wal.view(table_id, Duration::ZERO).await?)
                .await
        };
        Ok(Box::pin(drain).await.unwrap_or(merged))
    }

    /// Like [`Self::merge`] for a caller that is about to commit, in one trip where nothing is pending. A row
    /// that the listing misses, because it was merged and cleaned up, is in a version that the commit will meet.
    pub async fn merge_if_listed(&self, table_id: Id) -> Result<()> {
        let known = self.wal.log.head.of_table(table_id, Duration::MAX).await?;
        let listing = Listing::take(self.wal.log.folder(), &known).await?;
        if !WalView::new(known, listing.generations.clone())?
            .pending
            .is_empty()
        {
            Box::pin(self.merge(table_id)).await?;
        }
        Ok(())
    }

    /// Merges until the generations that are pending in `first` no longer are, whoever merges them.
    async fn merge_through(&self, first: Arc<WalView>) -> Result<Arc<Version>> {
        let table_id = first.version.table_id();
        let mut view = first.clone();
        let mut restarts = 0;
        let mut ticket = None;
        loop {
            let began = Instant::now();
            // Another thread may have merged while this one waited its turn.
            if self
                .wal
                .log
                .head
                .known()
                .is_some_and(|known| known.manifest.wal == view.version.manifest.wal)
            {
                match self.merge_view(view.clone()).await {
                    Ok(merged) => return Ok(merged),
                    Err(error) => match self.wal.log.explain_missing(&view.version, error).await {
                        error if is_lost_race(error.kind()) && restarts < MAX_RESTARTS => {
                            restarts += 1
                        }
                        error => return Err(error),
                    },
                }
            }
            if restarts >= 2 && ticket.is_none() {
                // A row that is edited without a pause, and hides a pending one, would fail every merge.
                ticket = self.wal.log.turns.take_ticket(began.elapsed()).await;
            }
            view = self.wal.view(table_id, Duration::ZERO).await?;
            if !first
                .wal_ends()
                .iter()
                .any(|end| view.pending.binary_search(end).is_ok())
            {
                return Ok(view.version.clone());
            }
        }
    }

    async fn merge_view(&self, view: Arc<WalView>) -> Result<Arc<Version>> {
        let log = &*self.wal.log;
        let start = view.version.clone();
        start.ensure_writable()?;
        let wal = state_after_merging(&view);
        if wal == start.manifest.wal {
            return Ok(start);
        }
        let snapshot = Snapshot::of_view(&log.store, view, Source::All);
        let new_files = log.new_files();
        let merge = async {
            let VisibleRows { rows, hiding } = snapshot.visible_pending_rows().await?;
            let rows = PendingRows::stream(rows, start.schema.all.clone());
            let staged = StagedRows::write(&new_files, &start.schema, rows).await?;
            // If a hiding row is deleted meanwhile, readers see the pending row behind it, which this merge would drop.
            let change = Change {
                relied_on: hiding,
                ..Change::checked_against(&snapshot, staged)
            };
            let draft = |commit: &Commit| match commit.draft()? {
                draft if draft.wal == start.manifest.wal => Ok(Manifest {
                    wal: wal.clone(),
                    ..draft
                }),
                _ => Err(commit.conflict("another writer merged the WAL")),
            };
            change
                .commit_as(
                    Commit::begin(log, &start, &new_files, "merge").await?,
                    draft,
                )
                .await
        };
        let (version, _) = new_files.guard(merge).await?;
        log.store.resources.metrics.add(Count::WalMerges, 1);
        Ok(version)
    }
}

/// A new view settles each of these: another merge landed, a transaction took or freed a key, or a merged
/// generation was cleaned up.
fn is_lost_race(kind: ErrorKind) -> bool {
    matches!(
        kind,
        ErrorKind::Conflict | ErrorKind::DuplicateKey | ErrorKind::SnapshotExpired
    )
}

/// The state of the WAL once all of the view is merged.
pub(super) fn state_after_merging(view: &WalView) -> WalState {
    let mut wal = view.version.manifest.wal.clone();
    for end in view.wal_ends() {
        wal.positions
            .retain(|position| !position.is_in_shard_of(&end));
        wal.positions.push(end);
    }
    if wal.oldest_epoch < wal.epoch {
        // Only a listing sent after the epoch ended is sure to hold all that was acknowledged in it.
        if view.epoch_before_listing == wal.epoch {
            wal.oldest_epoch = wal.epoch;
            wal.positions
                .retain(|position| position.epoch >= wal.oldest_epoch);
        }
    } else if merged_in_epoch(&wal) >= GENERATIONS_PER_EPOCH {
        wal.epoch += 1;
    }
    wal.set_aside = wal
        .set_aside
        .iter()
        .filter(|name| !wal.has_passed(name))
        .copied()
        .collect();
    wal
}

fn merged_in_epoch(wal: &WalState) -> u64 {
    let current = wal
        .positions
        .iter()
        .filter(|position| position.epoch == wal.epoch);
    current.map(|position| position.number).sum()
}
