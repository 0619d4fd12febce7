//! Streams a snapshot: the base in row order, and then the pending rows.

use std::future::ready;
use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{Error, Result};

use super::{ReadOptions, ScanPart};
use crate::expr::{Filter, Sql};
use crate::schema::Batches;
use crate::snapshot::{BaseScan, PendingRows, Snapshot, Snapshots, Window};

const ROW_ID_COLUMN: &str = "_row_id";

/// What to stream.
#[derive(Default)]
pub struct Scan {
    pub read: ReadOptions,
    pub filter: Option<Sql>,
    pub limit: Option<u64>,
    /// `None` for all.
    pub part: Option<ScanPart>,
    /// Adds a last column, which is -1 for pending rows.
    pub has_row_ids: bool,
}

impl Scan {
    pub(super) fn of_base(&self, snapshot: &Snapshot) -> Result<BaseScan> {
        let columns = snapshot.schema().project(self.read.columns.as_deref())?;
        let filter = Filter::parse_optional(self.filter.as_ref(), snapshot.schema())?;
        // With a filter, nobody knows how many rows must be looked at to reach the limit.
        let limit = self.limit.filter(|_| filter.is_none()).unwrap_or(u64::MAX);
        let row_ids = self
            .part
            .as_ref()
            .map_or(0..u64::MAX, |part| part.first_row_id..part.end_row_id);
        Ok(BaseScan {
            stops_early: self.limit.is_some() && filter.is_some(),
            filter,
            limit,
            row_ids,
            ..snapshot.scan_base(columns)
        })
    }
}

pub async fn count(snapshots: &Snapshots, scan: Scan) -> Result<u64> {
    let source = scan.read.source;
    let scan = &Scan {
        read: ReadOptions {
            columns: Some(Vec::new()),
            source,
        },
        has_row_ids: false,
        ..scan
    };
    let read = |snapshot: Snapshot| async move {
        if scan.filter.is_none() && scan.part.is_none() {
            return Ok(snapshot.count().await?.min(scan.limit.unwrap_or(u64::MAX)));
        }
        let batches = stream_rows(snapshots, snapshot, scan)?.stream;
        batches
            .try_fold(0, |rows, batch| ready(Ok(rows + batch.num_rows() as u64)))
            .await
    };
    snapshots.read(source, read).await
}

/// The stream can't start again once it has given rows, so it fails if cleanup overtakes it.
pub async fn scan(snapshots: &Snapshots, scan: &Scan) -> Result<Batches> {
    let snapshot = snapshots.take(scan.read.source).await?;
    let version = snapshot.version.clone();
    let log = snapshots.wal.log.clone();
    let explain = move |error| {
        let (log, version) = (log.clone(), version.clone());
        async move { Err(log.explain_missing(&version, error).await) }
    };
    let batches = stream_rows(snapshots, snapshot, scan)?;
    Ok(Batches {
        stream: batches.stream.or_else(explain).boxed(),
        ..batches
    })
}

fn stream_rows(snapshots: &Snapshots, mut snapshot: Snapshot, scan: &Scan) -> Result<Batches> {
    let base = scan.of_base(&snapshot)?;
    if let Some(part) = &scan.part {
        part.ensure_is_of(snapshots)?;
        if !part.has_pending {
            snapshot = snapshot.without_pending_rows();
        }
    }
    let schema = base.columns.arrow.clone();
    let columns = base.columns.clone();
    let filter = base.filter.clone();
    let pending = async move {
        let rows = snapshot.pending_rows(filter.as_ref()).await;
        rows.map(|rows| PendingRows::stream(rows, columns))
    };
    let pending = stream::once(pending).try_flatten().boxed();
    let batches = if scan.has_row_ids {
        with_row_ids(&schema, base.windows(), pending)?
    } else {
        Batches {
            schema,
            stream: base
                .windows()
                .map_ok(|window| window.rows)
                .chain(pending)
                .boxed(),
        }
    };
    Ok(Batches {
        stream: limited(batches.stream, scan.limit.unwrap_or(u64::MAX)),
        ..batches
    })
}

fn with_row_ids(
    selected: &Schema,
    base: BoxStream<'static, Result<Window>>,
    pending: BoxStream<'static, Result<RecordBatch>>,
) -> Result<Batches> {
    if selected.column_with_name(ROW_ID_COLUMN).is_some() {
        return Err(Error::invalid(format_args!(
            "this scan adds a column {ROW_ID_COLUMN:?}, so it can't select the table's"
        )));
    }
    let added = Arc::new(Field::new(ROW_ID_COLUMN, DataType::Int64, false));
    let schema = Arc::new(Schema::new([selected.fields(), &[added][..]].concat()));
    let base = base.map_ok(|window| {
        (
            window.row_ids().into_iter().map(|id| id as i64).collect(),
            window.rows,
        )
    });
    let pending = pending.map_ok(|rows| (Int64Array::from_value(-1, rows.num_rows()), rows));
    let whole = schema.clone();
    let add = move |(row_ids, rows): (Int64Array, RecordBatch)| {
        ready(
            RecordBatch::try_new(
                whole.clone(),
                [rows.columns(), &[Arc::new(row_ids)]].concat(),
            )
            .map_err(Error::internal),
        )
    };
    Ok(Batches {
        schema,
        stream: base.chain(pending).and_then(add).boxed(),
    })
}

/// Leaves out empty batches, and reads nothing past the limit.
fn limited(
    batches: BoxStream<'static, Result<RecordBatch>>,
    limit: u64,
) -> BoxStream<'static, Result<RecordBatch>> {
    let next = |(mut batches, left): (BoxStream<'static, Result<RecordBatch>>, u64)| async move {
        let batch = if left == 0 {
            None
        } else {
            batches.try_next().await?
        };
        let within_limit =
            batch.map(|batch| batch.slice(0, left.min(batch.num_rows() as u64) as usize));
        Ok(within_limit.map(|batch| (batch.clone(), (batches, left - batch.num_rows() as u64))))
    };
    stream::try_unfold((batches, limit), next)
        .try_filter(|batch| ready(batch.num_rows() > 0))
        .boxed()
}
