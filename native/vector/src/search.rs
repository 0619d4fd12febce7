//! Searches all segments of an index, and measures rows exactly where their codes can't rank them.
//!
//! A code's error grows with its vector's distance from the centroid. Usually that error is small beside the
//! differences between a query's neighbours. Among near copies, or in a tight cluster that shares its centroid with
//! others, it is not, and the order of the estimates is chance. A search sees this in its own results: they lie
//! within a few standard errors of each other. It then takes all rows that could be among the nearest, and reads their
//! vectors from the table.

use futures::TryStreamExt;
use futures::stream::BoxStream;
use tarn_runtime::Result;

use crate::kernels::kernels;
use crate::{Allowed, Effort, Metric, Model, Nearest, Neighbour, Query, Segment, Vectors};

/// Fewer estimates than this don't show whether they can be trusted.
const MIN_ESTIMATES: usize = 10;
/// Estimates are in doubt if they span fewer standard errors than this.
const TRUSTED_SPAN: f32 = 6.0;
/// Codes whose error is above this share of a residual rank roughly on any data. Whoever chose them uses `refine`
/// or accepts that, so they are doubted only where they do far worse than usual.
const COARSE_SHARE: f32 = 0.08;
const TRUSTED_COARSE_SPAN: f32 = 0.4;
/// Usually a query's neighbours are about as far from their centroids as from the query, and not this many times as far.
const LONG_RESIDUAL: f32 = 2.0;
/// A row could be among the nearest if its estimate is within this many standard errors of the last of them.
const REACH: f32 = 5.0;
const WIDENING: usize = 8;
/// The most rows that doubt adds to those that a search reads.
const MAX_DOUBTED_ROWS: usize = 2048;

pub struct IndexSearch<'a, 'rows> {
    /// They share one model.
    pub segments: &'a [Segment],
    pub limit: usize,
    /// Measures this many times `limit` rows exactly.
    pub refine: Option<usize>,
    pub effort: Effort,
    /// With the share of all rows that it allows.
    pub allowed: Option<(Allowed<'a>, f64)>,
    pub source: &'a (dyn Fn(Vec<u64>) -> BoxStream<'rows, Result<Vectors>> + Sync),
}

impl IndexSearch<'_, '_> {
    pub async fn run(&self, query: &Query) -> Result<Nearest> {
        let wanted = self.limit * self.refine.unwrap_or(1);
        let mut found = self.estimate(query, wanted.max(MIN_ESTIMATES)).await?;
        let judged = &found[..found.len().min(self.limit.max(MIN_ESTIMATES))];
        let doubt = self
            .segments
            .first()
            .and_then(|segment| error_if_in_doubt(segment.model(), judged));
        if let Some((error, last)) = doubt.zip(found.iter().take(self.limit).next_back()) {
            let reach = last.distance + REACH * error;
            found = self.widen(query, found, reach).await?;
            found.truncate(
                found
                    .partition_point(|row| row.distance <= reach)
                    .max(wanted),
            );
            // Rows with one estimate and one error are copies, of which no more than the limit can be returned.
            let copies = found.chunk_by(|a, b| (a.distance, a.error) == (b.distance, b.error));
            found = copies
                .flat_map(|copies| copies.iter().take(self.limit))
                .copied()
                .collect();
        } else {
            found.truncate(wanted);
        }

        let mut nearest = Nearest::new(self.limit);
        if self.refine.is_none() && found.len() <= self.limit {
            found.into_iter().for_each(|row| nearest.offer(row));
            return Ok(nearest);
        }
        let mut batches = (self.source)(found.iter().map(|row| row.row_id).collect());
        while let Some(vectors) = batches.try_next().await? {
            query.measure(&vectors.row_ids, (*vectors.values).as_ref(), &mut nearest);
        }
        Ok(nearest)
    }

    /// Nearest first.
    async fn estimate(&self, query: &Query, count: usize) -> Result<Vec<Neighbour>> {
        let factor = self
            .segments
            .first()
            .map_or(1.0, |segment| lengthening(segment.model(), query));
        let query = Query {
            values: query.values.iter().map(|value| value * factor).collect(),
            ..*query
        };
        let mut nearest = Nearest::new(count);
        for segment in self.segments {
            segment
                .search(&query, self.effort, self.allowed, &mut nearest)
                .await?;
        }
        let shorten = |row: Neighbour| Neighbour {
            distance: row.distance / factor,
            error: row.error / factor,
            ..row
        };
        Ok(nearest.into_sorted().into_iter().map(shorten).collect())
    }

    /// Searches for ever more rows, until some are beyond `reach`.
    async fn widen(
        &self,
        query: &Query,
        mut found: Vec<Neighbour>,
        reach: f32,
    ) -> Result<Vec<Neighbour>> {
        let (mut count, most) = (found.len(), self.limit + MAX_DOUBTED_ROWS);
        while count < most
            && found
                .get(count - 1)
                .is_some_and(|last| last.distance <= reach)
        {
            count = most.min(count * WIDENING);
            found = self.estimate(query, count).await?;
        }
        Ok(found)
    }
}

/// What to multiply a query by. An estimate's error grows with the query's distance from the centroid, which would
/// drown the inner products of a query that is much shorter than the centroid. A longer one ranks the rows alike.
fn lengthening(model: &Model, query: &Query) -> f32 {
    if query.metric != Metric::Dot {
        return 1.0;
    }
    let ratio = model.centroid_length / kernels().dot(&query.values, &query.values).sqrt();
    // A power of two loses no digits.
    let factor = ratio.log2().floor().exp2();
    if factor.is_finite() {
        factor.max(1.0)
    } else {
        1.0
    }
}

/// The standard error of these estimates, nearest first, if it is too large to rank them by.
fn error_if_in_doubt(model: &Model, found: &[Neighbour]) -> Option<f32> {
    let precision = model.quantizer.precision(&model.spec)?;
    // The first may be the query itself, and stand out from the rest however alike they are.
    let [_, second, .., last] = found else {
        return None;
    };
    let error = found[1..].iter().map(|row| row.error).sum::<f32>() / (found.len() - 1) as f32;
    let usual_error = 2.0 * precision.share / (precision.dimensions as f32).sqrt() * last.distance;
    let has_long_residuals =
        model.spec.metric != Metric::Dot && error > LONG_RESIDUAL * usual_error;
    let is_expected = precision.share > COARSE_SHARE && !has_long_residuals;
    let trusted_span = if is_expected {
        TRUSTED_COARSE_SPAN
    } else {
        TRUSTED_SPAN
    };
    (last.distance - second.distance < trusted_span * error).then_some(error)
}
