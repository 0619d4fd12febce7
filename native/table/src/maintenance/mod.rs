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
    /// By column.
    pub indexes_optimized: Vec<String>,
    pub cleanup: Cleanup,
}

impl Table {
    /// Merges, compacts, optimizes and cleans up, each only as far as is worth its cost.
    pub async fn maintain(&self, older_than: Duration) -> Result<Maintenance> {
        let generations_merged = self.run(self.view(Source::All)).await?.pending.len() as u64;
        let compaction = self.compact_by(Policy::AS_NEEDED).await?;
        let indexes_optimized =
            self.run(self.read_view(Source::Base, |view| self.lagging_indexes(view))).await?;
        for column in &indexes_optimized {
            self.start_index_job(column, None).await?.outcome().await?;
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
        let indexes = self.lagging_indexes(view).await?.into_iter();
        Ok(steps.chain(indexes.map(|column| format!("optimize the index of {column}"))).collect())
    }

    async fn lagging_indexes(&self, view: Arc<View>) -> Result<Vec<String>> {
        let (table, version, mut columns) = (&self.state.folder, &view.version, Vec::new());
        for index in &version.content().indexes {
            let lacking = version.live_rows_in(table, index.end_row_id..u64::MAX).await?;
            if (lacking + index.stale_rows(version.deleted(table).await?)) as f64
                > INDEX_LAG_SHARE * index.rows as f64
            {
                columns.push(VectorColumn::with_id(version, index.field_id)?.column.field.name().clone());
            }
        }
        Ok(columns)
    }
}
