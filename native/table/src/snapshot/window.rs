//! Reads a stretch of one fragment. Its pages are fetched together, and decoded a window of a few megabytes at a time.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{BooleanArray, BooleanBufferBuilder, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use futures::future::try_join_all;
use tarn_runtime::{Error, Result};
use tokio::sync::OwnedSemaphorePermit;

use super::BaseScan;
use crate::data::{Fetched, FragmentReader};
use crate::expr::Filter;
use crate::schema::Projection;

/// With fewer runs of rows than one in this many rows, only their pages are fetched.
const SPARSE_RUN_ROWS: usize = 64;

/// Consecutive rows of a fragment, and which of them to look at.
#[derive(Clone)]
pub struct Span {
    pub first_position: usize,
    pub chosen: BooleanBuffer,
}

/// The spans that are fetched together.
pub struct Stretch {
    pub scan: Arc<BaseScan>,
    pub reader: FragmentReader,
    pub spans: Vec<Span>,
    /// About what a row takes once it is decoded.
    pub row_bytes: u64,
}

/// A span whose pages are here.
pub struct FetchedSpan {
    pages: Arc<Pages>,
    span: Span,
}

struct Pages {
    scan: Arc<BaseScan>,
    fetched: Fetched,
    row_bytes: u64,
    /// Lets the next stretch be fetched, once the last span of this one is decoded.
    _room: OwnedSemaphorePermit,
}

/// The rows of a span that passed.
pub struct Window {
    reader: FragmentReader,
    span: Span,
    pub rows: RecordBatch,
}

impl Window {
    pub fn row_ids(&self) -> Vec<u64> {
        self.reader
            .row_ids_of(self.span.first_position, &self.span.chosen)
    }
}

impl Stretch {
    /// The most that is fetched.
    pub fn stored_bytes(&self) -> u64 {
        let tested = self.scan.filter.as_ref().map(|filter| &filter.columns);
        let is_read = |column: &_| {
            self.scan.columns.has(column) || tested.is_some_and(|tested| tested.has(column))
        };
        let columns = self.scan.snapshot.schema().columns_where(is_read);
        let rows: usize = self.spans.iter().map(|span| span.chosen.len()).sum();
        (self.reader.stored_bytes(&columns) / self.reader.rows as u64 + 1)
            .saturating_mul(rows as u64)
    }

    /// The filter's columns come first, so that the others are fetched only where rows pass.
    pub async fn fetch(self, room: OwnedSemaphorePermit) -> Result<Vec<FetchedSpan>> {
        let Self {
            scan,
            reader,
            mut spans,
            row_bytes,
        } = self;
        let mut fetched = Fetched::nothing(reader);
        if let Some(filter) = &scan.filter {
            fetched
                .add(&filter.columns, &rows_to_read(&spans), scan.caching)
                .await?;
            let shared = Arc::new(fetched);
            let test = |span: Span| {
                let (fetched, filter) = (shared.clone(), filter.clone());
                let bytes = span.bytes(row_bytes);
                scan.snapshot
                    .store
                    .decode_in_bulk(bytes, move || span.passing(&fetched, &filter))
            };
            spans = try_join_all(spans.into_iter().map(test)).await?;
            spans.retain(|span| span.chosen.count_set_bits() > 0);
            fetched = Arc::unwrap_or_clone(shared);
        }
        fetched
            .add(&scan.columns, &rows_to_read(&spans), scan.caching)
            .await?;
        let pages = Arc::new(Pages {
            scan,
            fetched,
            row_bytes,
            _room: room,
        });
        Ok(spans
            .into_iter()
            .map(|span| FetchedSpan {
                pages: pages.clone(),
                span,
            })
            .collect())
    }
}

impl FetchedSpan {
    pub async fn decode(self) -> Result<Window> {
        let Self { pages, span } = self;
        let store = pages.scan.snapshot.store.clone();
        let bytes = if pages.scan.columns.columns.is_empty() {
            0
        } else {
            span.bytes(pages.row_bytes)
        };
        let decode = move || {
            Ok(Window {
                rows: span.decode(&pages.fetched, &pages.scan.columns)?,
                reader: pages.fetched.reader.clone(),
                span,
            })
        };
        store.decode_in_bulk(bytes, decode).await
    }
}

fn rows_to_read(spans: &[Span]) -> Vec<Range<usize>> {
    spans.iter().flat_map(Span::rows_to_read).collect()
}

impl Span {
    /// The runs of chosen rows if they are few, and otherwise all rows.
    fn rows_to_read(&self) -> Vec<Range<usize>> {
        let (first, max_runs) = (
            self.first_position,
            self.chosen.len().div_ceil(SPARSE_RUN_ROWS),
        );
        let runs = self
            .chosen
            .set_slices()
            .map(|(start, end)| first + start..first + end);
        let runs: Vec<_> = runs.take(max_runs + 1).collect();
        if runs.len() <= max_runs {
            return runs;
        }
        vec![Range {
            start: first,
            end: first + self.chosen.len(),
        }]
    }

    fn bytes(&self, row_bytes: u64) -> u64 {
        row_bytes.saturating_mul(self.chosen.count_set_bits() as u64)
    }

    fn decode(&self, fetched: &Fetched, columns: &Projection) -> Result<RecordBatch> {
        let count = self.chosen.count_set_bits();
        if columns.columns.is_empty() {
            return columns.batch(Vec::new(), count);
        }
        let rows = fetched.decode(columns, &self.rows_to_read())?;
        if rows.num_rows() == count {
            return Ok(rows);
        }
        filter_record_batch(&rows, &BooleanArray::new(self.chosen.clone(), None))
            .map_err(Error::internal)
    }

    fn passing(self, fetched: &Fetched, filter: &Filter) -> Result<Self> {
        let passing = filter.passing(&self.decode(fetched, &filter.columns)?)?;
        Ok(Self {
            chosen: narrowed(&self.chosen, passing),
            ..self
        })
    }
}

/// `passing` has a bit for each set one of `chosen`.
fn narrowed(chosen: &BooleanBuffer, passing: BooleanBuffer) -> BooleanBuffer {
    if passing.len() == chosen.len() {
        return passing;
    }
    let (mut narrowed, mut used) = (BooleanBufferBuilder::new(chosen.len()), 0);
    for (start, end) in chosen.set_slices() {
        narrowed.append_n(start - narrowed.len(), false);
        narrowed.append_packed_range(
            passing.offset() + used..passing.offset() + used + end - start,
            passing.values(),
        );
        used += end - start;
    }
    narrowed.resize(chosen.len());
    narrowed.finish()
}
