//! Streams a view: the base in row order, and then the pending rows.

mod parts;
mod plan;
mod window;

use std::future::ready;
use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{Error, Result};
use window::Window;

use crate::filter::{Filter, Sql};
use crate::version::Version;
use crate::wal::{PendingRows, View};
use crate::{ReadOptions, Source, Table};
pub use parts::ScanPart;
pub(crate) use plan::BaseScan;

const ROW_ID_COLUMN: &str = "_row_id";

/// Rows on their way into or out of a table.
pub struct Batches {
    pub schema: SchemaRef,
    pub stream: BoxStream<'static, Result<RecordBatch>>,
}

impl Batches {
    pub fn of(batch: RecordBatch) -> Self {
        Self { schema: batch.schema(), stream: stream::once(ready(Ok(batch))).boxed() }
    }
}

impl Version {
    pub(crate) fn filter(&self, sql: Option<&Sql>) -> Result<Option<Filter>> {
        sql.map(|sql| Filter::parse(sql, &self.schema)).transpose()
    }
}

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

impl Table {
    pub async fn count(&self, source: Source, filter: Option<&Sql>) -> Result<u64> {
        self.count_scan(Scan {
            read: ReadOptions { columns: None, source },
            filter: filter.cloned(),
            ..Default::default()
        })
        .await
    }

    pub async fn count_scan(&self, scan: Scan) -> Result<u64> {
        let source = scan.read.source;
        let scan =
            &Scan { read: ReadOptions { columns: Some(Vec::new()), source }, has_row_ids: false, ..scan };
        let count = |view: Arc<View>| async move {
            if scan.filter.is_some() || scan.part.is_some() {
                let batches = self.scan_view(view, scan)?.stream;
                return batches.try_fold(0, |rows, batch| ready(Ok(rows + batch.num_rows() as u64))).await;
            }
            let pending: usize =
                self.state.surviving_rows(&view).await?.rows.iter().map(|pending| pending.rows.len()).sum();
            let rows = pending as u64 + if source == Source::Wal { 0 } else { view.version.content().rows };
            Ok(rows.min(scan.limit.unwrap_or(rows)))
        };
        self.run(self.read_view(source, count)).await
    }

    pub async fn scan(&self, scan: &Scan) -> Result<Batches> {
        self.run(async {
            let view = self.view(scan.read.source).await?;
            let Batches { schema, stream } = self.scan_view(view.clone(), scan)?;
            let (state, blame) = (self.state.clone(), Arc::new(self.blame()));
            let explain = move |error| {
                let (state, view, blame) = (state.clone(), view.clone(), blame.clone());
                async move { Err(blame(state.explain(&view.version, error).await)) }
            };
            Ok(Batches { schema, stream: stream.or_else(explain).boxed() })
        })
        .await
    }

    fn scan_view(&self, mut view: Arc<View>, scan: &Scan) -> Result<Batches> {
        let columns = view.version.schema.project(scan.read.columns.as_deref())?;
        let (filter, limit) = (view.version.filter(scan.filter.as_ref())?, scan.limit.unwrap_or(u64::MAX));
        let mut row_ids = if scan.read.source == Source::Wal { 0..0 } else { 0..u64::MAX };
        if let Some(part) = &scan.part {
            part.ensure_is_of(self.fixed.as_deref())?;
            row_ids = part.row_ids.start..part.row_ids.end.min(row_ids.end);
            if !part.has_pending {
                view = View::of_base(view.version.clone());
            }
        }
        let base = BaseScan {
            filter: filter.clone(),
            row_ids,
            limit: if filter.is_some() { u64::MAX } else { limit },
            ..BaseScan::of(&view.version, columns.clone())
        };
        let (state, base, schema) = (self.state.clone(), base.windows(&self.state), columns.arrow.clone());
        let pending = async move {
            let rows = PendingRows::filtered(state.surviving_rows(&view).await?.rows, filter.as_ref()).await;
            rows.map(|rows| PendingRows::stream(rows, columns))
        };
        let pending = stream::once(pending).try_flatten();
        let Batches { schema, stream } = match scan.has_row_ids {
            true => with_row_ids(&schema, base, pending.boxed())?,
            false => Batches { schema, stream: base.map_ok(|window| window.rows).chain(pending).boxed() },
        };
        Ok(Batches { schema, stream: limited(stream, limit) })
    }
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
    let base =
        base.map_ok(|window| (window.row_ids().into_iter().map(|id| id as i64).collect(), window.rows));
    let pending = pending.map_ok(|rows| (Int64Array::from_value(-1, rows.num_rows()), rows));
    let whole = schema.clone();
    let add = move |(row_ids, rows): (Int64Array, RecordBatch)| {
        ready(
            RecordBatch::try_new(whole.clone(), [rows.columns(), &[Arc::new(row_ids)]].concat())
                .map_err(Error::internal),
        )
    };
    Ok(Batches { schema, stream: base.chain(pending).and_then(add).boxed() })
}

/// Leaves out empty batches, and reads nothing past the limit.
fn limited(
    batches: BoxStream<'static, Result<RecordBatch>>,
    limit: u64,
) -> BoxStream<'static, Result<RecordBatch>> {
    let next = |(mut batches, left): (BoxStream<'static, Result<RecordBatch>>, u64)| async move {
        let batch = if left == 0 { None } else { batches.try_next().await? };
        let within_limit = batch.map(|batch| batch.slice(0, left.min(batch.num_rows() as u64) as usize));
        Ok(within_limit.map(|batch| (batch.clone(), (batches, left - batch.num_rows() as u64))))
    };
    stream::try_unfold((batches, limit), next).try_filter(|batch| ready(batch.num_rows() > 0)).boxed()
}
