//! Merges in the background, soon after this session has ingested. A table has one such task at most.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tarn_runtime::{Count, ErrorKind, Result, apart, spawn, within};
use tokio::sync::Notify;

use crate::format::Id;
use crate::state::TableState;

/// A merge starts this long after a write, or at either amount, whichever comes first.
const DELAY: Duration = Duration::from_secs(5);
const DUE_GENERATIONS: usize = 128;
const DUE_BYTES: usize = if cfg!(test) { 1 << 20 } else { 32 << 20 };
/// A merge that fails is tried again after a pause that doubles up to this. All tries take about an hour.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const MAX_TRIES: u32 = 18;

#[derive(Default)]
pub struct AutoMerge {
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

impl AutoMerge {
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

impl TableState {
    pub(super) fn merge_later(
        self: &Arc<Self>,
        table_id: Id,
        setting: Option<bool>,
        bytes: usize,
    ) -> Result<()> {
        if !self.is_auto_merge_on(setting) {
            return Ok(());
        }

        let mut plan = self.auto_merge.plan.lock();
        plan.wanted = Some(Wanted { table_id, setting });
        plan.unmerged_bytes += bytes;
        if plan.unmerged_bytes >= DUE_BYTES
            || self.views.backlog().is_some_and(|(_, written)| written >= DUE_GENERATIONS)
        {
            plan.is_due = true;
            self.auto_merge.became_due.notify_one();
        }
        if !mem::replace(&mut plan.has_task, true) {
            spawn(self.clone().merge_while_wanted())?;
        }
        Ok(())
    }

    pub(super) fn is_auto_merge_on(&self, setting: Option<bool>) -> bool {
        setting.unwrap_or_else(|| self.session.auto_merge.load(Relaxed))
    }

    async fn merge_while_wanted(self: Arc<Self>) {
        loop {
            within(DELAY, self.auto_merge.wait_until_due()).await;
            let Some(wanted) = self.auto_merge.take_wanted() else { return };
            self.merge_with_retries(wanted).await;
        }
    }

    async fn merge_with_retries(self: &Arc<Self>, Wanted { table_id, setting }: Wanted) {
        let mut pause = DELAY;
        for tries in 1..=MAX_TRIES {
            if !self.is_auto_merge_on(setting) || self.session.ensure_open().is_err() {
                return;
            }
            let state = self.clone();
            let Err(error) = apart(async move { state.merge_wal(table_id).await }).await else { return };
            self.session.metrics.add(Count::BackgroundFailures, 1);
            let is_hopeless = matches!(error.kind(), ErrorKind::TableNotFound | ErrorKind::Unsupported);
            let uri = self.folder.uri();
            if is_hopeless || tries == MAX_TRIES {
                tracing::warn!("{uri}: a background merge failed, and its rows stay pending: {error}");
                return;
            }
            tracing::warn!("{uri}: a background merge failed, and is tried again in {pause:?}: {error}");
            self.auto_merge.pause(pause).await;
            pause = (2 * pause).min(LONGEST_PAUSE);
        }
    }
}
