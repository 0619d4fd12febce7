//! Streams a view: the base in row order, and then the pending rows. A few windows of rows are fetched
//! and decoded ahead of the reader, so memory does not grow with the table.

use std::future::ready;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{Error, Result, start};

use crate::filter::Filter;
use crate::format::Fragment;
use crate::fragment::{Caching, FragmentReader};
use crate::schema::Projection;
use crate::state::TableState;
use crate::version::Version;
use crate::wal::PendingRows;
use crate::{ReadOptions, Source, Table};

const WINDOW_BYTES: u64 = 4 << 20;
const MAX_WINDOW_ROWS: u64 = 1 << 16;
/// Enough to hide a remote store's latency.
const REMOTE_WINDOWS_AHEAD: usize = 16;
/// Where a filter passes fewer runs of rows than one in this many rows, only their pages are fetched.
const SPARSE_RUN_ROWS: usize = 64;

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

/// Which columns of which rows to read.
#[derive(Clone)]
pub(crate) struct Selection {
    pub columns: Projection,
    pub filter: Option<Filter>,
}

/// The selected rows among some consecutive ones of the base.
pub(crate) struct Window {
    first_row_id: u64,
    passing: Option<BooleanBuffer>,
    pub rows: RecordBatch,
}

impl Window {
    pub fn row_ids(&self) -> Vec<u64> {
        match &self.passing {
            Some(passing) => passing.set_indices().map(|row| self.first_row_id + row as u64).collect(),
            None => (self.first_row_id..).take(self.rows.num_rows()).collect(),
        }
    }
}

impl Version {
    pub(crate) fn filter(&self, sql: Option<&str>) -> Result<Option<Filter>> {
        sql.map(|sql| Filter::parse(sql, &self.schema)).transpose()
    }
}

impl Table {
    pub async fn count(&self, source: Source, filter: Option<&str>) -> Result<u64> {
        if filter.is_some() {
            let batches = self.scan(&ReadOptions { columns: Some(Vec::new()), source }, filter, None).await?;
            return batches.stream.try_fold(0, |rows, batch| ready(Ok(rows + batch.num_rows() as u64))).await;
        }
        self.run(async {
            let view = self.view(source).await?;
            let pending: usize =
                self.state.surviving_rows(&view).await?.iter().map(|pending| pending.rows.len()).sum();
            Ok(pending as u64 + if source == Source::Wal { 0 } else { view.version.content().rows() })
        })
        .await
    }

    pub async fn scan(
        &self,
        options: &ReadOptions,
        filter: Option<&str>,
        limit: Option<u64>,
    ) -> Result<Batches> {
        self.run(async {
            let view = self.view(options.source).await?;
            let columns = view.version.schema.project(options.columns.as_deref())?;
            let selection = Selection { columns: columns.clone(), filter: view.version.filter(filter)? };
            let mut fragments = Vec::new();
            if options.source != Source::Wal {
                fragments = view.version.content().fragments_from(&self.state.folder, 0).await?;
            }
            let limit = limit.unwrap_or(u64::MAX);
            let rows_to_read = if filter.is_some() { u64::MAX } else { limit };
            let base = self
                .state
                .scan_fragments(&fragments, selection.clone(), rows_to_read)
                .map_ok(|window| window.rows);

            let state = self.state.clone();
            let pending = async move {
                let rows =
                    PendingRows::filtered(state.surviving_rows(&view).await?, selection.filter.as_ref())
                        .await;
                rows.map(|rows| PendingRows::stream(rows, selection.columns))
            };
            let batches = base.chain(stream::once(pending).try_flatten()).map_err(self.blame()).boxed();
            Ok(Batches { schema: columns.arrow, stream: limited(batches, limit) })
        })
        .await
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

impl TableState {
    /// Looks at the first `limit` rows of the fragments.
    pub fn scan_fragments(
        self: &Arc<Self>,
        fragments: &[Fragment],
        selection: Selection,
        limit: u64,
    ) -> BoxStream<'static, Result<Window>> {
        let take_rows = |left: &mut u64, fragment: &Fragment| {
            let rows = u64::from(fragment.rows).min(*left);
            *left -= rows;
            (rows > 0).then_some((*fragment, rows))
        };
        let fragments: Vec<(Fragment, u64)> = fragments.iter().scan(limit, take_rows).collect();
        let local_ahead = (2 * self.session.compute.threads()).min(REMOTE_WINDOWS_AHEAD);
        let ahead = if self.folder.is_remote() { REMOTE_WINDOWS_AHEAD } else { local_ahead };

        let (state, selected) = (self.clone(), selection.clone());
        let open = move |(fragment, rows)| {
            let (state, selection) = (state.clone(), selected.clone());
            async move {
                let reader = FragmentReader::open(&state.folder, fragment).await;
                reader.map(|reader| stream::iter(windows(reader, &selection, rows)).map(Ok))
            }
        };
        let state = self.clone();
        let read = move |(reader, rows)| start(state.clone().read_window(reader, selection.clone(), rows));
        stream::iter(fragments)
            .map(open)
            .buffered(ahead)
            .try_flatten()
            .map_ok(read)
            .try_buffered(ahead)
            .boxed()
    }

    /// The filter's columns come first, so that the others are fetched only where rows pass.
    async fn read_window(
        self: Arc<Self>,
        reader: FragmentReader,
        selection: Selection,
        rows: Range<usize>,
    ) -> Result<Window> {
        let first_row_id = reader.fragment.first_row_id + rows.start as u64;
        let Selection { columns, filter } = selection;
        let read = |columns, rows| self.read_in_bulk(reader.clone(), columns, rows);
        let Some(filter) = filter else {
            return Ok(Window { first_row_id, passing: None, rows: read(columns, vec![rows]).await? });
        };
        let tested = read(filter.columns.clone(), vec![rows.clone()]).await?;
        let passing = filter.passing(&tested)?;
        let runs: Vec<_> =
            passing.set_slices().map(|(start, end)| rows.start + start..rows.start + end).collect();
        let rows = if runs.is_empty() {
            RecordBatch::new_empty(columns.arrow)
        } else if runs.len() <= rows.len().div_ceil(SPARSE_RUN_ROWS) || columns.columns.is_empty() {
            read(columns, runs).await?
        } else {
            let all = read(columns, vec![rows]).await?;
            filter_record_batch(&all, &BooleanArray::new(passing.clone(), None)).map_err(Error::internal)?
        };
        Ok(Window { first_row_id, passing: Some(passing), rows })
    }

    /// Reads past the cache, and decodes on the CPU pool.
    pub async fn read_in_bulk(
        &self,
        reader: FragmentReader,
        columns: Projection,
        rows: Vec<Range<usize>>,
    ) -> Result<RecordBatch> {
        // This little is decoded on the spot, so that it never waits behind an index build.
        const SMALL_BYTES: usize = 64 << 10;
        let fetched = reader.fetch(columns, rows, Caching::None).await?;
        if fetched.bytes() <= SMALL_BYTES {
            fetched.decode()
        } else {
            self.session.compute.run(|| fetched.decode()).await
        }
    }
}

/// Cuts the first `rows` of a fragment into windows.
fn windows(reader: FragmentReader, selection: &Selection, rows: u64) -> Vec<(FragmentReader, Range<usize>)> {
    let tested_bytes = selection.filter.as_ref().map_or(0, |filter| reader.stored_bytes(&filter.columns));
    let row_bytes =
        reader.stored_bytes(&selection.columns).max(tested_bytes) / u64::from(reader.fragment.rows);
    let step = (WINDOW_BYTES / row_bytes.max(1)).clamp(1, MAX_WINDOW_ROWS);
    let window = |start: u64| (reader.clone(), start as usize..rows.min(start + step) as usize);
    (0..rows).step_by(step as usize).map(window).collect()
}
