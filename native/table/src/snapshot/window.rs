//! Reads a few megabytes of one fragment.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{BooleanArray, BooleanBufferBuilder, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use tarn_runtime::{Error, Result};

use super::BaseScan;
use crate::data::FragmentReader;
use crate::schema::Projection;

/// With fewer runs of rows than one in this many rows, only their pages are fetched.
const SPARSE_RUN_ROWS: usize = 64;

/// Consecutive rows of a fragment, and which of them to look at.
pub struct Span {
    pub scan: Arc<BaseScan>,
    pub reader: FragmentReader,
    pub first_position: usize,
    pub chosen: BooleanBuffer,
}

/// The rows of a span that passed.
pub struct Window {
    span: Span,
    pub rows: RecordBatch,
}

impl Window {
    pub fn row_ids(&self) -> Vec<u64> {
        self.span
            .reader
            .row_ids_of(self.span.first_position, &self.span.chosen)
    }
}

impl Span {
    /// The filter's columns come first, so that the others are fetched only where rows pass.
    pub async fn read(mut self) -> Result<Window> {
        if let Some(filter) = &self.scan.filter {
            let passing = filter.passing(&self.read_chosen(&filter.columns).await?)?;
            self.chosen = narrowed(&self.chosen, passing);
        }
        Ok(Window {
            rows: self.read_chosen(&self.scan.columns).await?,
            span: self,
        })
    }

    async fn read_chosen(&self, columns: &Projection) -> Result<RecordBatch> {
        let (first, count) = (self.first_position, self.chosen.count_set_bits());
        if count == 0 {
            return Ok(RecordBatch::new_empty(columns.arrow.clone()));
        }
        if columns.columns.is_empty() {
            return columns.batch(Vec::new(), count);
        }
        let max_runs = self.chosen.len().div_ceil(SPARSE_RUN_ROWS);
        let runs = self
            .chosen
            .set_slices()
            .map(|(start, end)| first + start..first + end);
        let runs: Vec<_> = runs.take(max_runs + 1).collect();
        let read = |rows| {
            self.scan.snapshot.store.read_in_bulk(
                self.reader.clone(),
                columns.clone(),
                rows,
                self.scan.caching,
            )
        };
        if runs.len() <= max_runs {
            return read(runs).await;
        }
        let all = read(vec![Range {
            start: first,
            end: first + self.chosen.len(),
        }])
        .await?;
        filter_record_batch(&all, &BooleanArray::new(self.chosen.clone(), None))
            .map_err(Error::internal)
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
