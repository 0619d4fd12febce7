//! Finds the nearest of the rows that an index covers.

use arrow::array::RecordBatch;
use futures::future::try_join;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::Result;
use tarn_vector::{Allowed, Effort, IndexSearch, Nearest, Query};

use super::{VectorColumn, open_segments};
use crate::data::{Caching, RowSet};
use crate::expr::Filter;
use crate::format::Index;
use crate::index::stale_rows;
use crate::schema::Projection;
use crate::snapshot::{BaseScan, Purpose, RowLocation, Snapshot};

/// If a filter passes no more of the covered rows than this, they are measured exactly.
const FEW_ROWS: u64 = 256;
const QUERIES_AT_ONCE: usize = 16;
/// So many vectors stay in the processor's cache while all queries are measured against them.
const BLOCK_ROWS: usize = 64;

/// Which rows are nearest to each of some queries, among those that pass a filter.
pub struct NearestQuestion {
    pub column: VectorColumn,
    pub queries: Vec<Query>,
    pub limit: usize,
    /// Takes this many times `limit` rows from the index, and measures them exactly.
    pub refine: Option<usize>,
    pub effort: Effort,
    pub filter: Option<Filter>,
}

impl NearestQuestion {
    /// An answer without any rows yet.
    pub fn empty_answer(&self) -> Vec<Nearest> {
        self.queries
            .iter()
            .map(|_| Nearest::new(self.limit))
            .collect()
    }

    /// Offers each row to each query's answer, at its exact distance. `vectors` has the vector column alone.
    pub fn measure(
        &self,
        row_ids: &[u64],
        vectors: &RecordBatch,
        answer: &mut [Nearest],
    ) -> Result<()> {
        let floats = self.column.floats(vectors)?;
        for (row_ids, floats) in row_ids
            .chunks(BLOCK_ROWS)
            .zip(floats.chunks(BLOCK_ROWS * self.column.dimensions))
        {
            for (query, nearest) in self.queries.iter().zip(&mut *answer) {
                query.measure(row_ids, floats, nearest);
            }
        }
        Ok(())
    }

    pub(super) async fn ask(&self, snapshot: &Snapshot, index: &Index) -> Result<Vec<Nearest>> {
        let passing = self.passing_rows(snapshot, index).await?;
        if let Some(few) = passing
            .as_ref()
            .filter(|passing| passing.0.len() <= FEW_ROWS)
        {
            return self.measure_all(snapshot, few).await;
        }
        let (segments, deleted) =
            &try_join(open_segments(snapshot.folder(), index), snapshot.deleted()).await?;
        let is_allowed = |row_id| match &passing {
            Some(passing) => passing.0.contains(row_id),
            None => !deleted.contains(row_id),
        };
        let allowed_rows = match (&passing, stale_rows(index, deleted)) {
            (Some(passing), _) => Some(passing.0.len()),
            (None, 0) => None,
            (None, stale) => Some(index.rows.saturating_sub(stale).max(1)),
        };
        let allowed = allowed_rows.map(|rows| {
            (
                &is_allowed as Allowed,
                rows as f64 / index.rows.max(1) as f64,
            )
        });
        let source = |row_ids| self.column.gather(snapshot, row_ids, Purpose::Lookup);
        let Self {
            limit,
            refine,
            effort,
            ..
        } = *self;
        let search = IndexSearch {
            segments,
            limit,
            refine,
            effort,
            allowed,
            source: &source,
        };
        let searches =
            stream::iter(0..self.queries.len()).map(|number| search.run(&self.queries[number]));
        searches.buffered(QUERIES_AT_ONCE).try_collect().await
    }

    /// The covered rows that pass the filter, if there is one.
    async fn passing_rows(&self, snapshot: &Snapshot, index: &Index) -> Result<Option<RowSet>> {
        let Some(filter) = &self.filter else {
            return Ok(None);
        };
        let scan = BaseScan {
            filter: Some(filter.clone()),
            row_ids: 0..index.end_row_id,
            caching: Caching::Spans,
            ..snapshot.scan_base(Projection::none())
        };
        scan.row_set().await.map(Some)
    }

    async fn measure_all(&self, snapshot: &Snapshot, rows: &RowSet) -> Result<Vec<Nearest>> {
        let row_ids: Vec<u64> = rows.0.iter().collect();
        let vectors = snapshot
            .read_rows(
                &RowLocation::all_in_base(&row_ids),
                &self.column.alone(),
                Purpose::Lookup,
            )
            .await?;
        let mut answer = self.empty_answer();
        self.measure(&row_ids, &vectors, &mut answer)?;
        Ok(answer)
    }
}
