//! Rows that an index does not cover yet, in a form that is quick to search again and again.

use tarn_store::Weigh;

use crate::quantizer::{Screen, ScreenQuery};
use crate::{Allowed, Model, Nearest, Query};

pub struct Unindexed {
    row_ids: Vec<u64>,
    vectors: Vec<f32>,
    screen: Screen,
}

impl Unindexed {
    /// `model` is that of the column's index.
    pub fn new(model: &Model, row_ids: Vec<u64>, vectors: Vec<f32>) -> Self {
        let mut prepared = Vec::with_capacity(vectors.len());
        for vector in vectors.chunks_exact(model.spec.dimensions) {
            // One that has no distance may pass the screen or not. Measuring leaves it out.
            if !model.spec.metric.prepare(vector, &mut prepared) {
                prepared.extend_from_slice(&model.stored.origin);
            }
        }
        let screen = Screen::new(model, prepared.chunks_exact(model.spec.dimensions));
        Self {
            row_ids,
            vectors,
            screen,
        }
    }

    /// Offers `nearest` those of the allowed rows that can be among the nearest, at their exact distances. All
    /// `pieces` were made with `model`.
    pub fn search<'a>(
        pieces: impl Iterator<Item = &'a Self>,
        model: &Model,
        query: &Query,
        allowed: Allowed,
        nearest: &mut Nearest,
    ) {
        let screened = ScreenQuery::new(model, query, &model.rotated(&query.values));
        let dimensions = model.spec.dimensions;
        for piece in pieces {
            let mut bound = nearest.bound();
            for (row, at_least) in piece.screen.lower_bounds(&screened).into_iter().enumerate() {
                if at_least <= bound && allowed(piece.row_ids[row]) {
                    query.measure(
                        &piece.row_ids[row..=row],
                        &piece.vectors[row * dimensions..],
                        nearest,
                    );
                    bound = nearest.bound();
                }
            }
        }
    }
}

impl Weigh for Unindexed {
    fn heap_bytes(&self) -> usize {
        size_of_val(self.row_ids.as_slice())
            + size_of_val(self.vectors.as_slice())
            + self.screen.heap_bytes()
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::{IndexSpec, Metric, Progress};

    #[test]
    fn the_screen_never_changes_the_answer() {
        let mut random = SmallRng::seed_from_u64(3);
        for metric in [Metric::L2, Metric::Cosine, Metric::Dot] {
            for (kind, dimensions, middle, spread) in [
                ("ivf_rq", 200, 0.0, 1.0),
                ("ivf_sq", 3, 0.0, 1e-6),
                ("ivf_rq", 70, 1000.0, 1.0),
                ("ivf_flat", 64, 5.0, 1e6),
            ] {
                let mut draw = |rows: usize| -> Vec<f32> {
                    (0..rows * dimensions)
                        .map(|_| middle + spread * random.random_range(-1.0..1.0))
                        .collect()
                };
                let spec =
                    IndexSpec::new(kind.parse().unwrap(), metric, dimensions, 2, None).unwrap();
                let model = Model::train(spec, draw(64), None, &Progress::default())
                    .unwrap()
                    .unwrap();
                let (row_ids, mut vectors) = ((0..500).collect::<Vec<u64>>(), draw(500));
                vectors[0] = f32::NAN;
                vectors.copy_within(dimensions..3 * dimensions, 3 * dimensions);
                let piece = Unindexed::new(&model, row_ids.clone(), vectors.clone());
                for query in draw(20)
                    .chunks(dimensions)
                    .chain(vectors.chunks(dimensions).skip(1).take(5))
                {
                    let query = Query::new(metric, query).unwrap();
                    let (mut screened, mut exact) = (Nearest::new(10), Nearest::new(10));
                    Unindexed::search(
                        [&piece].into_iter(),
                        &model,
                        &query,
                        &|_| true,
                        &mut screened,
                    );
                    query.measure(&row_ids, &vectors, &mut exact);
                    assert_eq!(
                        screened.into_sorted(),
                        exact.into_sorted(),
                        "{metric:?} {kind} {dimensions}"
                    );
                }
            }
        }
    }
}
