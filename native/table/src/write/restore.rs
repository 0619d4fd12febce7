//! Commits a new version with the columns, rows and indexes of an earlier one.

use std::sync::Arc;
use std::time::Duration;

use tarn_runtime::{Error, Result};

use super::{Transaction, Transactor};
use crate::format::{Feature, Manifest, WalState};
use crate::index::vector;
use crate::log::{Commit, Version};
use crate::schema::Column;
use crate::wal::NoLeases;

pub async fn restore_tag(transactor: &Transactor, name: &str) -> Result<u64> {
    let work = |transaction: Transaction| async move {
        let target = transaction
            .log()
            .tagged(&transactor.snapshots.known(), name)
            .await?;
        restore(&transaction, &target).await
    };
    transactor.run(work).await
}

pub async fn restore_version(transactor: &Transactor, number: u64) -> Result<u64> {
    let work = |transaction: Transaction| async move {
        let target = transaction.log().numbered(number, Duration::MAX).await?;
        restore(&transaction, &target).await
    };
    transactor.run(work).await
}

async fn restore(transaction: &Transaction, target: &Version) -> Result<u64> {
    target.ensure_table(transaction.start.version.table_id())?;
    let start = &transaction.start.version;
    let mut no_leases = None;
    if brings_back_a_required_column(target, start) {
        if start.manifest.has_ingest_lease {
            return Err(Error::invalid(
                "this restore brings back a column that is never null; set ingest_lease to false for it",
            ));
        }
        no_leases = Some(NoLeases::wait_for(start).await);
    }
    let draft = |commit: &Commit| {
        if !commit.base.keeps(target) {
            return Err(commit.conflict("the version was cleaned up, or its tag was changed"));
        }
        let mut draft = Manifest {
            content: target.content().clone(),
            ..commit.reset_draft()?
        };
        draft.last_restore_version = draft.version;
        draft.content.schema = target.schema.with_layout(commit.base.schema.layout)?.stored;
        vector::settings::keep_metrics(&mut draft.content, commit.base.content());
        if brings_back_a_required_column(target, &commit.base) {
            match &no_leases {
                Some(no_leases) => no_leases.ensure_for(commit)?,
                None if draft.uses(Feature::IngestLease) => {
                    return Err(commit.conflict("a column was dropped"));
                }
                None => {}
            }
            // A row that was ingested while this ran has no value for that column, and could never be merged. So it
            // counts as written before the restore, and its epoch ends here.
            let epoch = draft.wal.epoch + 1;
            draft.wal = WalState {
                epoch,
                oldest_epoch: epoch,
                ..Default::default()
            };
        }
        Ok(draft)
    };
    Ok(transaction
        .begin_commit("restore")
        .await?
        .run_changing_columns(draft)
        .await?
        .number())
}

fn brings_back_a_required_column(target: &Version, now: &Version) -> bool {
    let comes_back =
        |column: &Arc<Column>| !column.field.is_nullable() && !now.schema.all.has(column);
    target.schema.all.columns.iter().any(comes_back)
}
