//! Keeps a table that is edited or ingested into in shape, in the background. It joins small fragments and key runs,
//! adds new rows to indexes, and cleans up if the table has a retention.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tarn_runtime::{Count, ErrorKind, Result, apart, now_micros, spawn, within};
use tarn_vector::Scheduler;
use tokio::sync::oneshot;

use super::cleanup::clean_up_by_retention;
use super::small_steps::next_step;
use crate::format::Id;
use crate::index::{IndexWork, kind_of};
use crate::snapshot::{Freshness, Snapshot, Snapshots};
use crate::write::{Transaction, Transactor, WalMerger, commit_index};

/// The process that begins one tail in so many tidies up. So each time there is exactly one that does.
const TAILS_PER_TURN: u64 = if cfg!(test) { 4 } else { 8 };
/// A process that has never finished tidying up may always end too soon. At one tail in so many, its caller waits.
const TAILS_PER_WAIT: u64 = 16;
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// Of each kind, in one turn.
const MAX_STEPS: usize = 8;
/// A cleanup lists all files, so it waits until versions have outlived the retention by this part of it.
const CLEANUPS_PER_RETENTION: u32 = 8;

pub struct Tidier {
    merger: Arc<WalMerger>,
    scheduler: Scheduler,
    is_running: tokio::sync::Mutex<()>,
    has_finished_once: AtomicBool,
}

impl Tidier {
    pub fn new(merger: Arc<WalMerger>, scheduler: Scheduler) -> Arc<Self> {
        Arc::new(Self {
            merger,
            scheduler,
            is_running: Default::default(),
            has_finished_once: false.into(),
        })
    }

    /// For the edit that has begun the tail with this number.
    pub async fn note_tail(self: &Arc<Self>, table_id: Id, number: u64) {
        if !number.is_multiple_of(TAILS_PER_TURN) {
            return;
        }
        let (tidier, (finished, has_finished)) = (self.clone(), oneshot::channel());
        let _ = spawn(async move {
            tidier.tidy(table_id).await;
            let _ = finished.send(());
        });
        if number.is_multiple_of(TAILS_PER_WAIT) && !self.has_finished_once.load(Relaxed) {
            within(LONGEST_WAIT, has_finished).await;
        }
    }

    /// Does nothing if the process is at it already. After a failure the work is still due, and is done next time.
    pub async fn tidy(self: Arc<Self>, table_id: Id) {
        let Ok(_running) = self.is_running.try_lock() else {
            return;
        };
        let store = &self.merger.wal.log.store;
        match apart(self.clone().take_steps(table_id)).await {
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
                    "{}: upkeep in the background failed: {error}",
                    store.folder.uri()
                );
            }
        }
    }

    async fn take_steps(self: Arc<Self>, table_id: Id) -> Result<()> {
        let wal = self.merger.wal.clone();
        let known = wal.log.head.of_table(table_id, Duration::MAX).await?;
        let transactor = Transactor {
            snapshots: Snapshots::following(wal, known, Freshness::Default),
            merger: self.merger.clone(),
        };
        // One that keeps failing must not hold up the others.
        let compacted = while_due(&transactor, compact_a_little).await;
        let add = |transaction| add_to_an_index(transaction, self.scheduler.clone());
        let indexed = while_due(&transactor, add).await;
        let cleaned = enforce_retention(&transactor).await;
        compacted.and(indexed).and(cleaned)
    }
}

/// `step` says whether it found anything to do.
async fn while_due<Step>(transactor: &Transactor, step: impl Fn(Transaction) -> Step) -> Result<()>
where
    Step: Future<Output = Result<bool>>,
{
    let store = &transactor.log().store;
    for _ in 0..MAX_STEPS {
        store.resources.ensure_open()?;
        let start = Snapshot::of_base(store, transactor.snapshots.known());
        if !transactor.run_from(start, &step).await? {
            break;
        }
    }
    Ok(())
}

async fn compact_a_little(transaction: Transaction) -> Result<bool> {
    let plan = next_step(&transaction.start).await?;
    let is_due = !plan.is_empty();
    plan.carry_out(&transaction).await.map(|_| is_due)
}

async fn add_to_an_index(transaction: Transaction, scheduler: Scheduler) -> Result<bool> {
    let work = IndexWork {
        snapshot: transaction.start.clone(),
        new_files: transaction.new_files.clone(),
        scheduler,
        progress: Arc::default(),
    };
    let start = &transaction.start.version;
    for index in &start.content().indexes {
        if let Some(mut new) = kind_of(&index.kind)?.catch_up(&work, index).await? {
            new.index.origin = index.identity();
            commit_index(transaction.log(), start, &work.new_files, new).await?;
            return Ok(true);
        }
    }
    Ok(false)
}

async fn enforce_retention(transactor: &Transactor) -> Result<()> {
    let newest = transactor.snapshots.known();
    let Some(retention) = newest
        .retention()
        .filter(|_| newest.oldest_number() < newest.number())
    else {
        return Ok(());
    };
    // The oldest version was replaced when the next was committed.
    let replaced = match transactor
        .log()
        .numbered(newest.oldest_number() + 1, Duration::MAX)
        .await
    {
        Err(error) if error.kind() == ErrorKind::VersionNotFound => return Ok(()),
        next => next?.manifest.committed_micros,
    };
    let age = Duration::from_micros(now_micros().saturating_sub(replaced));
    if age > retention + retention / CLEANUPS_PER_RETENTION {
        transactor.log().store.resources.ensure_open()?;
        clean_up_by_retention(transactor, retention).await?;
    }
    Ok(())
}
