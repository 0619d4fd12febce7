//! Merges in the background, soon after this session has ingested. A table has one such task at most.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tarn_runtime::{Count, ErrorKind, Result, apart, spawn, within};
use tokio::sync::Notify;

use super::Tidier;
use crate::format::Id;
use crate::write::WalMerger;

/// A merge starts this long after a write, or at either amount, whichever comes first.
const DELAY: Duration = Duration::from_secs(5);
const DUE_GENERATIONS: usize = 128;
const DUE_BYTES: usize = if cfg!(test) { 1 << 20 } else { 32 << 20 };
/// A merge that fails is tried again after a pause that doubles up to this. All tries take about an hour.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const MAX_TRIES: u32 = 18;

pub struct BackgroundMerge {
    merger: Arc<WalMerger>,
    tidier: Arc<Tidier>,
    /// The session's setting, which a handle's own overrides.
    is_on_by_default: Arc<AtomicBool>,
    plan: Mutex<Plan>,
    became_due: Notify,
}

#[derive(Default)]
struct Plan {
    has_task: bool,
    wanted: Option<Wanted>,
    unmerged_bytes: usize,
    /// Whether so much is pending that the merge should not wait.
    is_due: bool,
}

/// The table that was last written, and that handle's own setting.
#[derive(Clone, Copy)]
struct Wanted {
    table_id: Id,
    setting: Option<bool>,
}

impl BackgroundMerge {
    pub fn new(
        merger: Arc<WalMerger>,
        tidier: Arc<Tidier>,
        is_on_by_default: Arc<AtomicBool>,
    ) -> Arc<Self> {
        Arc::new(Self {
            merger,
            tidier,
            is_on_by_default,
            plan: Mutex::default(),
            became_due: Notify::new(),
        })
    }

    /// Plans a merge for an ingest of so many bytes. `setting` is that of the handle that wrote them.
    pub fn note_write(
        self: &Arc<Self>,
        table_id: Id,
        setting: Option<bool>,
        bytes: usize,
    ) -> Result<()> {
        if bytes == 0 || !self.is_on(setting) {
            return Ok(());
        }
        let mut plan = self.plan.lock();
        plan.wanted = Some(Wanted { table_id, setting });
        plan.unmerged_bytes += bytes;
        if plan.unmerged_bytes >= DUE_BYTES
            || self
                .merger
                .wal
                .backlog()
                .is_some_and(|backlog| backlog.written_since >= DUE_GENERATIONS)
        {
            plan.is_due = true;
            self.became_due.notify_one();
        }
        if !mem::replace(&mut plan.has_task, true) {
            spawn(self.clone().merge_while_wanted())?;
        }
        Ok(())
    }

    pub fn is_on(&self, setting: Option<bool>) -> bool {
        setting.unwrap_or_else(|| self.is_on_by_default.load(Relaxed))
    }

    async fn merge_while_wanted(self: Arc<Self>) {
        loop {
            within(DELAY, self.wait_until_due()).await;
            let Some(wanted) = self.take_wanted() else {
                return;
            };
            self.merge_with_retries(wanted).await;
        }
    }

    async fn merge_with_retries(&self, Wanted { table_id, setting }: Wanted) {
        let store = &self.merger.wal.log.store;
        let mut pause = DELAY;
        for tries in 1..=MAX_TRIES {
            if !self.is_on(setting) || store.resources.ensure_open().is_err() {
                return;
            }
            let merger = self.merger.clone();
            let Err(error) = apart(async move { merger.merge(table_id).await }).await else {
                let _ = spawn(self.tidier.clone().tidy(table_id));
                return;
            };
            store.resources.metrics.add(Count::BackgroundFailures, 1);
            let is_hopeless = matches!(
                error.kind(),
                ErrorKind::TableNotFound | ErrorKind::Unsupported
            );
            let uri = store.folder.uri();
            if is_hopeless || tries == MAX_TRIES {
                tracing::warn!(
                    "{uri}: a background merge failed, and its rows stay pending: {error}"
                );
                return;
            }
            tracing::warn!(
                "{uri}: a background merge failed, and is tried again in {pause:?}: {error}"
            );
            self.pause(pause).await;
            pause = (2 * pause).min(LONGEST_PAUSE);
        }
    }

    async fn wait_until_due(&self) {
        while !self.plan.lock().is_due {
            self.became_due.notified().await;
        }
    }

    /// Ends early if writes make another merge due, which shows that the store works again.
    async fn pause(&self, longest: Duration) {
        self.plan.lock().is_due = false;
        within(longest, self.wait_until_due()).await;
    }

    /// `None` ends the task.
    fn take_wanted(&self) -> Option<Wanted> {
        let mut plan = self.plan.lock();
        let wanted = mem::take(&mut *plan).wanted;
        plan.has_task = wanted.is_some();
        wanted
    }
}
