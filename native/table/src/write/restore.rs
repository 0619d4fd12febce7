//! Commits a new version with the columns, rows and indexes of an earlier one.

use std::sync::Arc;
use std::time::Duration;

use tarn_runtime::Result;

use super::{Transaction, Transactor};
use crate::format::{Manifest, WalState};
use crate::index::vector;
use crate::log::{Commit, Version};
use crate::schema::Column;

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
    let draft = |commit: &Commit| {
        if !commit.base.keeps(target) {
            return Err(commit.conflict("the version was cleaned up, or its tag was changed"));
        }
        let mut draft = Manifest {
            content: target.content().clone(),
            ..commit.reset_draft()?
        };
        draft.last_restore_version = draft.version;
        vector::settings::keep_metrics(&mut draft.content, commit.base.content());
        let comes_back_required = |column: &Arc<Column>| {
            !column.field.is_nullable() && !commit.base.schema.all.has(column)
        };
        if target.schema.all.columns.iter().any(comes_back_required) {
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
