//! A table that is edited, and not ingested into, has its WAL closed. Then nobody need list it.
//!
//! To close the WAL is to begin an epoch that is marked as closed. A writer that still uses the epoch before notices
//! that after its write, as always, and a later commit ends that epoch. From then on the WAL is known to be empty. The
//! next ingest opens it again, with a commit, before it writes.

use std::sync::Arc;
use std::time::Duration;

use tarn_runtime::{Result, now_micros};

use super::Wal;
use crate::format::{Rule, WalState};
use crate::log::{Commit, Version};

/// So ingests pay for opening the WAL at most this often.
const LEAST_TIME_OPEN: Duration = if cfg!(test) {
    Duration::from_millis(200)
} else {
    Duration::from_secs(60)
};

/// For a WAL in which nothing is pending.
pub fn closed_if_idle(wal: WalState) -> WalState {
    let has_been_open_long =
        now_micros().abs_diff(wal.opened_micros) > LEAST_TIME_OPEN.as_micros() as u64;
    if wal.is_closed || wal.oldest_epoch < wal.epoch || !has_been_open_long {
        return wal;
    }
    WalState {
        epoch: wal.epoch + u64::from(Rule::ClosingEndsTheEpoch.holds()),
        is_closed: true,
        ..wal
    }
}

impl Wal {
    /// Gives `known`, or a later version, in which the WAL is open.
    pub(super) async fn ensure_open(&self, known: Arc<Version>) -> Result<Arc<Version>> {
        if !known.manifest.wal.is_closed || !Rule::IngestOpensTheWal.holds() {
            return Ok(known);
        }
        let no_files = self.log.new_files();
        let mut commit = Commit::begin(&self.log, &known, &no_files, "open the WAL").await?;
        while commit.base.manifest.wal.is_closed {
            let mut draft = commit.independent_draft()?;
            draft.wal.is_closed = false;
            draft.wal.opened_micros = now_micros();
            if let Some(opened) = commit.attempt(draft).await? {
                return Ok(opened);
            }
        }
        Ok(commit.base.clone())
    }
}
