//! Streams a view: the base in row order, and then the pending rows.

mod plan;
mod window;

use std::future::ready;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::Result;

use crate::filter::{Filter, Sql};
use crate::version::Version;
use crate::wal::{PendingRows, View};
use crate::{ReadOptions, Source, Table};
pub(crate) use plan::BaseScan;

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

impl Table {
    pub async fn count(&self, source: Source, filter: Option<&Sql>) -> Result<u64> {
        let count = |view: Arc<View>| async move {
            if filter.is_some() {
                let options = ReadOptions { columns: Some(Vec::new()), source };
                let batches = self.scan_view(view, &options, filter, u64::MAX)?.stream;
                return batches.try_fold(0, |rows, batch| ready(Ok(rows + batch.num_rows() as u64))).await;
            }
            let pending: usize =
                self.state.surviving_rows(&view).await?.rows.iter().map(|pending| pending.rows.len()).sum();
            Ok(pending as u64 + if source == Source::Wal { 0 } else { view.version.content().rows })
        };
        self.run(self.read_view(source, count)).await
    }

    pub async fn scan(
        &self,
        options: &ReadOptions,
        filter: Option<&Sql>,
        limit: Option<u64>,
    ) -> Result<Batches> {
        self.run(async {
            let view = self.view(options.source).await?;
            let Batches { schema, stream } =
                self.scan_view(view.clone(), options, filter, limit.unwrap_or(u64::MAX))?;
            let (state, blame) = (self.state.clone(), Arc::new(self.blame()));
            let explain = move |error| {
                let (state, view, blame) = (state.clone(), view.clone(), blame.clone());
                async move { Err(blame(state.explain(&view.version, error).await)) }
            };
            Ok(Batches { schema, stream: stream.or_else(explain).boxed() })
        })
        .await
    }

    fn scan_view(
        &self,
        view: Arc<View>,
        options: &ReadOptions,
        filter: Option<&Sql>,
        limit: u64,
    ) -> Result<Batches> {
        let columns = view.version.schema.project(options.columns.as_deref())?;
        let (schema, filter) = (columns.arrow.clone(), view.version.filter(filter)?);
        let base = BaseScan {
            filter: filter.clone(),
            row_ids: if options.source == Source::Wal { 0..0 } else { 0..u64::MAX },
            limit: if filter.is_some() { u64::MAX } else { limit },
            ..BaseScan::of(&view.version, columns.clone())
        };
        let base = base.windows(&self.state).map_ok(|window| window.rows);

        let state = self.state.clone();
        let pending = async move {
            let rows = PendingRows::filtered(state.surviving_rows(&view).await?.rows, filter.as_ref()).await;
            rows.map(|rows| PendingRows::stream(rows, columns))
        };
        Ok(Batches {
            schema,
            stream: limited(base.chain(stream::once(pending).try_flatten()).boxed(), limit),
        })
    }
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
