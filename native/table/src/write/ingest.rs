//! Writes rows to the WAL. That takes no commit, so any number of writers can do it at once.

use std::time::Duration;

use arrow::array::RecordBatch;
use futures::future::try_join;
use tarn_runtime::{Error, ErrorKind, Result};

use super::Transactor;
use crate::log::SCHEMA_LAG;
use crate::schema::{KeyEntries, MAX_INGEST_BYTES, TableSchema, batch_bytes, fixed_row_bytes};
use crate::wal::Backlog;

/// Other processes add to the backlog unseen, so it is counted this often on the way to the limit.
const BACKLOG_COUNTS: usize = 8;

/// What an ingest does when too many generations are pending.
#[derive(Clone, Copy)]
pub struct BacklogPolicy {
    pub limit: usize,
    /// Whether it merges them first. Otherwise it fails.
    pub merges: bool,
}

/// Returns once the rows are durable, with their size in bytes. They never replace a row of the base.
pub async fn ingest(
    transactor: &Transactor,
    rows: RecordBatch,
    backlog: BacklogPolicy,
) -> Result<usize> {
    transactor.ensure_writable()?;
    let log = transactor.log();
    let known = log
        .head
        .of_table(transactor.snapshots.table_id(), SCHEMA_LAG)
        .await?;
    let rows = validate(&known.schema, &rows)?;
    if rows.num_rows() == 0 {
        return Ok(0);
    }
    Box::pin(try_join(
        log.ensure_can_commit(),
        make_room(transactor, backlog),
    ))
    .await?;
    let bytes = batch_bytes(&rows);
    transactor.snapshots.wal.write(known, rows).await?;
    Ok(bytes)
}

async fn make_room(
    transactor: &Transactor,
    BacklogPolicy { limit, merges }: BacklogPolicy,
) -> Result<()> {
    let wal = &transactor.snapshots.wal;
    let table_id = transactor.snapshots.table_id();
    if let Some(Backlog {
        seen,
        written_since,
    }) = wal.backlog()
        && seen + written_since < limit
        && written_since <= limit / BACKLOG_COUNTS
    {
        return Ok(());
    }
    let pending = wal.view(table_id, Duration::ZERO).await?.pending.len();
    if pending < limit {
        Ok(())
    } else if merges {
        transactor.merger.merge(table_id).await.map(drop)
    } else {
        Err(ErrorKind::BacklogFull.error(format_args!(
            "{pending} generations are pending and auto-merge is off; merge the WAL, then try again"
        )))
    }
}

/// One caller's bad rows must not fail the others of its group.
fn validate(schema: &TableSchema, rows: &RecordBatch) -> Result<RecordBatch> {
    let (position, key_type) = schema.key()?;
    let filled_bytes = rows
        .num_rows()
        .saturating_mul(fixed_row_bytes(schema.all.arrow.fields()));
    if batch_bytes(rows).max(filled_bytes) > MAX_INGEST_BYTES {
        let most = MAX_INGEST_BYTES >> 20;
        return Err(Error::invalid(format_args!(
            "one ingest takes at most {most} MiB; split it, or append"
        )));
    }
    let rows = schema.conform(rows)?;
    let mut keys = KeyEntries::default();
    key_type.collect(rows.column(position), 0, &mut keys)?;
    keys.sorted(|key| Err(key_type.repeated(key))).map(|_| rows)
}
