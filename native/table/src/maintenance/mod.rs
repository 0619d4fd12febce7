//! What keeps a table small, quick and sound.

mod cleanup;
mod compact;
mod drop;
mod reachable;
mod verify;

use std::sync::Arc;
use std::time::Duration;

use tarn_runtime::Result;

use crate::format::Fragment;
use crate::index::VectorColumn;
use crate::wal::View;
use crate::{Source, Table};
pub use cleanup::Cleanup;
pub use compact::Compaction;
use compact::Policy;
#[cfg(test)]
pub use reachable::Reachable;
pub use verify::Verification;

/// An index is brought up to date once the rows that it lacks or should not have are this share of its own.
const INDEX_LAG_SHARE: f64 = 0.1;

#[derive(Debug)]
pub struct Maintenance {
    pub generations_merged: u64,
    pub compaction: Compaction,
    /// By column. Those that were built again are among them.
    pub indexes_optimized: Vec<String>,
    pub cleanup: Cleanup,
}

/// An index that lags behind its table, or is missing.
struct DueIndex {
    field_id: u32,
    column: String,
    is_missing: bool,
}

impl Table {
    /// Merges, compacts, optimizes and cleans up, each only as far as is worth its cost.
    pub async fn maintain(&self, older_than: Duration) -> Result<Maintenance> {
        let generations_merged = self.run(self.view(Source::All)).await?.pending.len() as u64;
        let compaction = self.compact_by(Policy::AS_NEEDED).await?;
        let mut indexes_optimized = Vec::new();
        for due in self.run(self.read_view(Source::Base, |view| self.due_indexes(view))).await? {
            self.start_index_job(&due.column, None).await?.outcome().await?;
            // A missing index stays so while its column has no vectors.
            if !due.is_missing || self.known().content().index(due.field_id).is_some() {
                indexes_optimized.push(due.column);
            }
        }
        Ok(Maintenance {
            generations_merged,
            compaction,
            indexes_optimized,
            cleanup: self.clean_up(older_than).await?,
        })
    }

    /// The steps that [`Self::maintain`] would take, but for cleanup, which takes a listing of all files to foresee.
    pub(crate) async fn maintenance_due(
        &self,
        view: Arc<View>,
        fragments: &[Fragment],
    ) -> Result<Vec<String>> {
        let (groups, merges_keys) = self.plan_compaction(Policy::AS_NEEDED, &view.version, fragments).await?;
        let steps =
            [(!view.pending.is_empty(), "merge the WAL"), (merges_keys || !groups.is_empty(), "compact")];
        let steps = steps.into_iter().filter(|(is_due, _)| *is_due).map(|(_, step)| step.to_owned());
        let describe = |due: DueIndex| {
            format!("{} the index of {}", if due.is_missing { "rebuild" } else { "optimize" }, due.column)
        };
        Ok(steps.chain(self.due_indexes(view).await?.into_iter().map(describe)).collect())
    }

    async fn due_indexes(&self, view: Arc<View>) -> Result<Vec<DueIndex>> {
        let (table, version, content) = (&self.state.folder, &view.version, view.version.content());
        let mut field_ids: Vec<u32> = content.missing_indexes().filter(|_| content.rows > 0).collect();
        for index in &content.indexes {
            let lacking = version.live_rows_in(table, index.end_row_id..u64::MAX).await?;
            let lag = lacking + index.stale_rows(version.deleted(table).await?);
            if lag as f64 > INDEX_LAG_SHARE * index.rows as f64 || index.needs_training(content.rows)? {
                field_ids.push(index.field_id);
            }
        }
        let due = |field_id| {
            let column = VectorColumn::name_of(version, field_id)?;
            Ok(DueIndex { field_id, column, is_missing: content.index(field_id).is_none() })
        };
        field_ids.into_iter().map(due).collect()
    }
}
