use std::time::Duration;

use arrow::array::RecordBatch;
use futures::future::try_join;
use tarn_runtime::{Error, ErrorKind, Latency, Result};

use crate::Table;
use crate::batch::batch_bytes;
use crate::column_names::SCHEMA_LAG;
use crate::keys::Entries;
use crate::limits::{MAX_INGEST_BYTES, fixed_row_bytes};
use crate::schema::TableSchema;

/// Other processes add to the backlog unseen, so it is counted this often on the way to the limit.
const BACKLOG_COUNTS: usize = 8;

impl Table {
    /// Writes rows to the WAL. They never replace a row of the base.
    pub async fn ingest(&self, rows: RecordBatch) -> Result<()> {
        let _timer = self.state.session.metrics.time(Latency::Ingest);
        self.run(async {
            self.ensure_writable()?;
            let known = self.state.head.of_table(self.id(), SCHEMA_LAG).await?;
            let rows = validate(&known.schema, &rows)?;
            if rows.num_rows() == 0 {
                return Ok(());
            }
            Box::pin(try_join(self.state.ensure_can_commit(), self.wait_for_backlog())).await?;
            let bytes = batch_bytes(&rows);
            self.state.write_to_wal(known, rows).await?;
            self.state.merge_later(self.id(), self.options.auto_merge, bytes)
        })
        .await
    }

    /// Moves all that is pending into the base. Returns the version that has it.
    pub async fn merge_wal(&self) -> Result<u64> {
        Ok(self.run(self.settled()).await?.number())
    }

    async fn wait_for_backlog(&self) -> Result<()> {
        let limit = self.options.backlog_limit;
        if let Some((seen, written)) = self.state.views.backlog()
            && seen + written < limit
            && written <= limit / BACKLOG_COUNTS
        {
            return Ok(());
        }
        let pending = self.state.view(self.id(), Duration::ZERO).await?.pending.len();
        if pending < limit {
            Ok(())
        } else if self.state.is_auto_merge_on(self.options.auto_merge) {
            self.state.merge_wal(self.id()).await.map(drop)
        } else {
            Err(ErrorKind::BacklogFull.error(format_args!(
                "{pending} generations are pending and auto-merge is off; merge the WAL, then try again"
            )))
        }
    }
}

/// One caller's bad rows must not fail the others of its group.
fn validate(schema: &TableSchema, rows: &RecordBatch) -> Result<RecordBatch> {
    let (position, key_type) = schema.key()?;
    let filled_bytes = rows.num_rows().saturating_mul(fixed_row_bytes(schema.all.arrow.fields()));
    if batch_bytes(rows).max(filled_bytes) > MAX_INGEST_BYTES {
        let most = MAX_INGEST_BYTES >> 20;
        return Err(Error::invalid(format_args!("one ingest takes at most {most} MiB; split it, or append")));
    }
    let rows = schema.conform(rows)?;
    let mut keys = Entries::default();
    key_type.collect(rows.column(position), 0, &mut keys)?;
    keys.sorted(|key| Err(key_type.repeated(key))).map(|_| rows)
}
