//! Rules out vectors that are surely too far from a query, so that few must be measured exactly.
//!
//! A screen has RaBitQ's signs of each vector, measured from a model's origin. It lives in memory alone, and serves
//! the centroids and the rows that an index does not cover yet.

use tarn_runtime::give_way;

use super::rabitq::{SignBlock, SignTables, encode_signs};
use super::{Residual, padded, weight};
use crate::kernels::{BLOCK_VECTORS, kernels};
use crate::{Metric, Model, Query};

/// A vector is ruled out only if its estimate would have to be wrong by this many standard errors, which happens
/// less than once in a million times.
const CONFIDENCE: f32 = 5.0;
/// What the arithmetic of floats may lose, as a share of the numbers that it works with.
const ROUNDING: f32 = 1e-5;

pub struct Screen {
    blocks: Vec<SignBlock>,
    vectors: usize,
}

/// A query, ready for any screen of one model.
pub struct ScreenQuery {
    pub(crate) tables: SignTables,
    /// By the metric, and a little less for rounding.
    to_origin: f32,
    euclidean: f32,
}

impl Screen {
    /// The vectors are in the form that is compared.
    pub fn new<'a>(model: &Model, vectors: impl Iterator<Item = &'a [f32]>) -> Self {
        let (metric, dimensions) = (model.spec.metric, model.spec.dimensions);
        let (origin, zeros) = (&model.stored.origin, vec![0.0; padded(dimensions)]);
        let mut screen = Self {
            blocks: Vec::new(),
            vectors: 0,
        };
        let (mut vectors, mut records) = (vectors.peekable(), Vec::new());
        while vectors.peek().is_some() {
            give_way();
            let mut count = 0;
            for vector in vectors.by_ref().take(BLOCK_VECTORS) {
                let values = model.rotated(vector);
                let squared_length = kernels().dot(&values, &values);
                let constant = match metric {
                    Metric::Dot => kernels().dot(origin, origin) - kernels().dot(origin, vector),
                    _ => squared_length * weight(metric) / -2.0,
                };
                let weight = weight(metric);
                encode_signs(
                    &Residual {
                        values: &values,
                        centroid: &zeros,
                        squared_length,
                        constant,
                        weight,
                    },
                    &mut records,
                );
                count += 1;
            }
            screen.blocks.push(SignBlock::new(
                records.chunks_exact(records.len() / count),
                dimensions,
            ));
            screen.vectors += count;
            records.clear();
        }
        screen
    }

    /// For each vector, a distance that it is not nearer than.
    pub fn lower_bounds(&self, query: &ScreenQuery) -> Vec<f32> {
        let mut bounds = Vec::with_capacity(self.blocks.len() * BLOCK_VECTORS);
        for block in &self.blocks {
            let beyond_origin = block.lower_bounds(&query.tables, query.euclidean, CONFIDENCE);
            // An estimate that has overflowed rules nothing out.
            let bound = |beyond: f32| query.to_origin + beyond - ROUNDING * beyond.abs();
            bounds.extend(beyond_origin.map(|beyond| bound(beyond).max(f32::MIN)));
        }
        bounds.truncate(self.vectors);
        bounds
    }

    pub fn heap_bytes(&self) -> usize {
        self.blocks.iter().map(SignBlock::heap_bytes).sum()
    }
}

impl ScreenQuery {
    /// `rotated` is [`Model::rotated`] of the query.
    pub fn new(model: &Model, query: &Query, rotated: &[f32]) -> Self {
        let origin = &model.stored.origin;
        let length = |vector| kernels().dot(vector, vector).sqrt();
        let euclidean = length(rotated);
        let to_origin = match query.metric {
            Metric::Dot => {
                -kernels().dot(&query.values, origin)
                    - ROUNDING * length(origin) * (length(&query.values) + length(origin))
            }
            metric => (1.0 - ROUNDING) * euclidean * euclidean * weight(metric) / -2.0,
        };
        Self {
            tables: SignTables::new(rotated),
            to_origin,
            euclidean,
        }
    }
}
