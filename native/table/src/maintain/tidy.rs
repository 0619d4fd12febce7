//! Joins the small fragments and key runs that edits and merges leave, in the background and in small steps.
//!
//! A step only joins fragments of like size. Joining each new one to the last would write the same rows again and
//! again, and every copy is kept until a cleanup.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tarn_runtime::{Count, ErrorKind, Result, apart, spawn};

use super::compact::live_bytes;
use super::{CompactionPlan, Policy};
use crate::data::{DeletedRows, RunMerge, fragment_bytes};
use crate::format::{Fragment, Id};
use crate::snapshot::{Freshness, Snapshot, Snapshots};
use crate::write::{Transaction, Transactor, WalMerger};

const POLICY: Policy = Policy::IN_BACKGROUND;
/// The process that begins one tail in so many tidies up. So each time there is exactly one that does.
const TAILS_PER_TURN: u64 = 4;
/// A process that has never finished tidying up may always end too soon. At one tail in so many, its caller waits.
const TAILS_PER_WAIT: u64 = 16;
/// A smaller fragment is not worth a step of its own, however much of it is deleted.
const MIN_PURGED_BYTES: u64 = if cfg!(test) { 1 << 10 } else { 1 << 20 };
const MAX_STEPS: usize = 8;
const MAX_FRAGMENTS_PER_STEP: usize = 64;

pub struct Tidier {
    merger: Arc<WalMerger>,
    is_running: tokio::sync::Mutex<()>,
    has_finished_once: AtomicBool,
}

impl Tidier {
    pub fn new(merger: Arc<WalMerger>) -> Arc<Self> {
        Arc::new(Self {
            merger,
            is_running: Default::default(),
            has_finished_once: false.into(),
        })
    }

    /// For the edit that has begun the tail with this number.
    pub async fn note_tail(self: &Arc<Self>, table_id: Id, number: u64) {
        if number.is_multiple_of(TAILS_PER_WAIT) && !self.has_finished_once.load(Relaxed) {
            self.clone().tidy(table_id).await;
        } else if number.is_multiple_of(TAILS_PER_TURN) {
            let _ = spawn(self.clone().tidy(table_id));
        }
    }

    /// Does nothing if the process is at it already. After a failure the work is still due, and is done next time.
    pub async fn tidy(self: Arc<Self>, table_id: Id) {
        let Ok(_running) = self.is_running.try_lock() else {
            return;
        };
        let store = &self.merger.wal.log.store;
        match apart(take_steps(self.merger.clone(), table_id)).await {
            Ok(()) => self.has_finished_once.store(true, Relaxed),
            // Another writer has done the same, or has replaced the table.
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::Conflict | ErrorKind::TableNotFound | ErrorKind::Closed
                ) => {}
            Err(error) => {
                store.resources.metrics.add(Count::BackgroundFailures, 1);
                tracing::warn!(
                    "{}: a background compaction failed: {error}",
                    store.folder.uri()
                );
            }
        }
    }
}

async fn take_steps(merger: Arc<WalMerger>, table_id: Id) -> Result<()> {
    let log = merger.wal.log.clone();
    let known = log.head.of_table(table_id, Duration::MAX).await?;
    let snapshots = Snapshots::following(merger.wal.clone(), known, Freshness::Default);
    let transactor = Transactor { snapshots, merger };
    for _ in 0..MAX_STEPS {
        log.store.resources.ensure_open()?;
        let start = Snapshot::of_base(&log.store, transactor.snapshots.known());
        let step = |transaction: Transaction| async move {
            let plan = next_step(&transaction.start).await?;
            let is_due = !plan.is_empty();
            plan.carry_out(&transaction).await.map(|_| is_due)
        };
        if !transactor.run_from(start, step).await? {
            break;
        }
    }
    Ok(())
}

async fn next_step(snapshot: &Snapshot) -> Result<CompactionPlan> {
    let all = CompactionPlan::of(snapshot, POLICY).await?;
    let deleted = snapshot.deleted().await?;
    let max_bytes = 2 * fragment_bytes(&snapshot.store.resources.compute) as u64;
    let alike = all.groups.iter().find_map(|group| {
        let sizes: Vec<u64> = group
            .iter()
            .map(|fragment| live_bytes(fragment, deleted))
            .collect();
        first_alike(&sizes, max_bytes).map(|range| group[range].to_vec())
    });
    let group = alike.or_else(|| first_mostly_deleted(&all.groups, deleted));
    let key_runs = RunMerge::due_runs(&snapshot.content().stored_key_runs());
    Ok(CompactionPlan {
        groups: Vec::from_iter(group),
        key_runs: key_runs.unwrap_or_default(),
    })
}

/// The first neighbours that are enough to join, and whose oldest is at most a third of them all.
fn first_alike(sizes: &[u64], max_bytes: u64) -> Option<Range<usize>> {
    (0..sizes.len()).find_map(|first| {
        let (mut end, mut bytes) = (first, 0);
        while end < sizes.len()
            && end - first < MAX_FRAGMENTS_PER_STEP
            && bytes + sizes[end] <= max_bytes
        {
            bytes += sizes[end];
            end += 1;
        }
        (end - first >= POLICY.small_fragments && 3 * sizes[first] <= bytes).then_some(first..end)
    })
}

fn first_mostly_deleted(groups: &[Vec<Fragment>], deleted: &DeletedRows) -> Option<Vec<Fragment>> {
    let is_due = |fragment: &&Fragment| {
        2 * deleted.live_in(fragment.row_ids()) < u64::from(fragment.rows)
            && fragment.value_bytes >= MIN_PURGED_BYTES
    };
    groups
        .iter()
        .flatten()
        .find(is_due)
        .map(|fragment| vec![fragment.clone()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_fragment_is_joined_only_once_its_neighbours_outweigh_it() {
        assert_eq!(first_alike(&[1, 1, 1], 100), None);
        assert_eq!(first_alike(&[9, 1, 1, 1], 100), None);
        assert_eq!(first_alike(&[9, 1, 1, 1, 1], 100), Some(1..5));
        assert_eq!(first_alike(&[9, 9, 6, 1, 1, 1], 100), Some(0..6));
        assert_eq!(first_alike(&[20; 9], 100), Some(0..5));
        assert_eq!(first_alike(&[1; 99], 100), Some(0..MAX_FRAGMENTS_PER_STEP));
    }
}
