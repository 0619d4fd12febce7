//! Streams a view: the base in row order, and then the pending rows. A few windows of rows are fetched
//! and decoded ahead of the reader, so memory does not grow with the table.

use std::future::ready;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{Result, start};

use crate::format::Fragment;
use crate::fragment::{Caching, FragmentReader};
use crate::schema::Projection;
use crate::state::TableState;
use crate::wal::PendingRows;
use crate::{ReadOptions, Source, Table};

const WINDOW_BYTES: u64 = 4 << 20;
const MAX_WINDOW_ROWS: u64 = 1 << 16;
/// Enough to hide a remote store's latency.
const REMOTE_WINDOWS_AHEAD: usize = 16;
/// A window this small is decoded on the spot, so that it never waits behind an index build.
const SMALL_WINDOW_BYTES: u64 = 64 << 10;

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

/// Consecutive rows of the base.
pub(crate) struct Window {
    pub first_row_id: u64,
    pub rows: RecordBatch,
}

impl Table {
    pub async fn count(&self, source: Source) -> Result<u64> {
        self.run(async {
            let view = self.view(source).await?;
            let pending: usize =
                self.state.surviving_rows(&view).await?.iter().map(|pending| pending.rows.len()).sum();
            Ok(pending as u64 + if source == Source::Wal { 0 } else { view.version.content().rows() })
        })
        .await
    }

    pub async fn scan(&self, options: &ReadOptions, limit: Option<u64>) -> Result<Batches> {
        self.run(async {
            let view = self.view(options.source).await?;
            let columns = view.version.schema.project(options.columns.as_deref())?;
            let mut left = limit.unwrap_or(u64::MAX);
            let mut fragments = Vec::new();
            if options.source != Source::Wal {
                fragments = view.version.content().fragments_from(&self.state.folder, 0).await?;
            }
            let base =
                self.state.scan_fragments(&fragments, columns.clone(), left).map_ok(|window| window.rows);
            left = left.saturating_sub(fragments.iter().map(|fragment| u64::from(fragment.rows)).sum());

            let mut pending = if left == 0 { Vec::new() } else { self.state.surviving_rows(&view).await? };
            pending.retain_mut(|pending| {
                pending.rows.truncate(left.try_into().unwrap_or(usize::MAX));
                left -= pending.rows.len() as u64;
                !pending.rows.is_empty()
            });
            let schema = columns.arrow.clone();
            Ok(Batches {
                schema,
                stream: base.chain(PendingRows::stream(pending, columns)).map_err(self.blame()).boxed(),
            })
        })
        .await
    }
}

impl TableState {
    /// The first `limit` rows of the fragments.
    pub fn scan_fragments(
        self: &Arc<Self>,
        fragments: &[Fragment],
        columns: Projection,
        limit: u64,
    ) -> BoxStream<'static, Result<Window>> {
        let take_rows = |left: &mut u64, fragment: &Fragment| {
            let rows = u64::from(fragment.rows).min(*left);
            *left -= rows;
            (rows > 0).then_some((*fragment, rows))
        };
        let fragments: Vec<(Fragment, u64)> = fragments.iter().scan(limit, take_rows).collect();
        let ahead = if self.folder.is_remote() {
            REMOTE_WINDOWS_AHEAD
        } else {
            (2 * self.session.compute.threads()).min(REMOTE_WINDOWS_AHEAD)
        };

        let (state, projected) = (self.clone(), columns.clone());
        let open = move |(fragment, rows)| {
            let (state, columns) = (state.clone(), projected.clone());
            async move {
                let reader = FragmentReader::open(&state.folder, fragment).await;
                reader.map(|reader| stream::iter(windows(reader, &columns, rows)).map(Ok))
            }
        };
        let state = self.clone();
        let read = move |(reader, rows, bytes)| {
            start(state.clone().read_window(reader, columns.clone(), rows, bytes))
        };
        stream::iter(fragments)
            .map(open)
            .buffered(ahead)
            .try_flatten()
            .map_ok(read)
            .try_buffered(ahead)
            .boxed()
    }

    async fn read_window(
        self: Arc<Self>,
        reader: FragmentReader,
        columns: Projection,
        rows: Range<usize>,
        bytes: u64,
    ) -> Result<Window> {
        let first_row_id = reader.fragment.first_row_id + rows.start as u64;
        let fetched = reader.fetch(columns, vec![rows], Caching::None).await?;
        let rows = if bytes <= SMALL_WINDOW_BYTES {
            fetched.decode()?
        } else {
            self.session.compute.run(|| fetched.decode()).await?
        };
        Ok(Window { first_row_id, rows })
    }
}

/// Cuts the first `rows` of a fragment into windows, each with its rough size.
fn windows(
    reader: FragmentReader,
    columns: &Projection,
    rows: u64,
) -> Vec<(FragmentReader, Range<usize>, u64)> {
    let row_bytes = (reader.stored_bytes(columns) / u64::from(reader.fragment.rows)).max(1);
    let step = (WINDOW_BYTES / row_bytes).clamp(1, MAX_WINDOW_ROWS);
    let window = |start: u64| {
        let end = rows.min(start + step);
        (reader.clone(), start as usize..end as usize, (end - start) * row_bytes)
    };
    (0..rows).step_by(step as usize).map(window).collect()
}
