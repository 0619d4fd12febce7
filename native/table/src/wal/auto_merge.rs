//! Merges in the background, soon after this session has ingested. A table has one such task at most.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tarn_runtime::{Count, Result, apart, spawn, within};
use tokio::sync::Notify;

use crate::format::Id;
use crate::state::TableState;

/// A merge starts this long after a write, or at either amount, whichever comes first.
const DELAY: Duration = Duration::from_secs(5);
const DUE_GENERATIONS: usize = 128;
const DUE_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct AutoMerge {
    plan: Mutex<Plan>,
    due: Notify,
}

#[derive(Default)]
struct Plan {
    has_task: bool,
    /// The table that was last written, and that handle's own setting.
    wanted: Option<(Id, Option<bool>)>,
    unmerged_bytes: usize,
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
        plan.wanted = Some((table_id, setting));
        plan.unmerged_bytes += bytes;
        if !mem::replace(&mut plan.has_task, true) {
            spawn(self.clone().merge_while_wanted())?;
        }
        if plan.unmerged_bytes >= DUE_BYTES
            || self.views.backlog().is_some_and(|(_, written)| written >= DUE_GENERATIONS)
        {
            self.auto_merge.due.notify_waiters();
        }
        Ok(())
    }

    pub(super) fn is_auto_merge_on(&self, setting: Option<bool>) -> bool {
        setting.unwrap_or_else(|| self.session.auto_merge.load(Relaxed))
    }

    async fn merge_while_wanted(self: Arc<Self>) {
        loop {
            within(DELAY, self.auto_merge.due.notified()).await;
            let wanted = {
                let mut plan = self.auto_merge.plan.lock();
                let wanted = mem::take(&mut *plan).wanted;
                plan.has_task = wanted.is_some();
                wanted
            };
            let Some((table_id, setting)) = wanted else { return };
            if !self.is_auto_merge_on(setting) || self.session.ensure_open().is_err() {
                continue;
            }
            let state = self.clone();
            if let Err(error) = apart(async move { state.merge_wal(table_id).await }).await {
                self.session.metrics.add(Count::BackgroundFailures, 1);
                tracing::warn!(
                    "{}: a background merge failed, and its rows stay pending: {error}",
                    self.folder.uri()
                );
            }
        }
    }
}
