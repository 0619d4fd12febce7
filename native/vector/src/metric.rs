use std::str::FromStr;

use tarn_runtime::{Error, Result, unknown_name};

use crate::kernels::kernels;
use crate::{Nearest, Neighbour};

/// Below this, subtracting a cosine from one leaves too few digits to rank by.
const SMALL_COSINE_DISTANCE: f32 = 1e-3;

/// A smaller distance is always nearer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// The squared Euclidean distance.
    L2,
    /// One minus the cosine of the angle.
    Cosine,
    /// The inner product, negated.
    Dot,
}

impl Metric {
    const ALL: [Self; 3] = [Self::L2, Self::Cosine, Self::Dot];

    pub fn name(self) -> &'static str {
        match self {
            Self::L2 => "l2",
            Self::Cosine => "cosine",
            Self::Dot => "dot",
        }
    }

    /// What to multiply a vector by before it is compared, or `None` if it has no distances: its
    /// squared length is NaN or infinite, or it has no direction for a cosine.
    pub(crate) fn normaliser(self, vector: &[f32]) -> Option<f32> {
        let squared_length = kernels().dot(vector, vector);
        let factor = if self == Self::Cosine {
            squared_length.sqrt().recip()
        } else {
            1.0
        };
        (squared_length.is_finite() && factor.is_finite()).then_some(factor)
    }

    /// Adds the vector to `prepared` in the form that is compared. Says whether it has one.
    pub(crate) fn prepare(self, vector: &[f32], prepared: &mut Vec<f32>) -> bool {
        let Some(factor) = self.normaliser(vector) else {
            return false;
        };
        prepared.extend(vector.iter().map(|value| value * factor));
        true
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|metric| metric.name() == name);
        found.ok_or_else(|| Error::invalid(unknown_name("metric", name, Self::ALL.map(Self::name))))
    }
}

/// A vector to search for, known to have distances.
#[derive(Clone)]
pub struct Query {
    pub(crate) metric: Metric,
    pub(crate) values: Vec<f32>,
}

impl Query {
    pub fn new(metric: Metric, vector: &[f32]) -> Result<Self> {
        let mut values = Vec::new();
        if metric.prepare(vector, &mut values) {
            Ok(Self { metric, values })
        } else if Metric::L2.normaliser(vector).is_some() {
            Err(Error::invalid(
                "the query is all zeros, so it has no cosine with anything",
            ))
        } else {
            Err(Error::invalid(
                "the query holds NaN, or values so large that its length is infinite",
            ))
        }
    }

    /// Offers `nearest` each of the vectors that has a distance, with its exact one.
    pub fn measure(&self, row_ids: &[u64], vectors: &[f32], nearest: &mut Nearest) {
        for (vector, &row_id) in vectors.chunks_exact(self.values.len()).zip(row_ids) {
            if let Some(factor) = self.metric.normaliser(vector) {
                nearest.offer(Neighbour::exact(
                    row_id,
                    self.distance_to_scaled(vector, factor),
                ));
            }
        }
    }

    pub(crate) fn distance_to_prepared(&self, vector: &[f32]) -> f32 {
        self.distance_to_scaled(vector, 1.0)
    }

    fn distance_to_scaled(&self, vector: &[f32], factor: f32) -> f32 {
        match self.metric {
            Metric::L2 => kernels().squared_l2(&self.values, vector),
            Metric::Cosine => match 1.0 - kernels().dot(&self.values, vector) * factor {
                distance if distance > SMALL_COSINE_DISTANCE => distance,
                // Between unit vectors, it is half the squared Euclidean distance.
                _ if factor == 1.0 => kernels().squared_l2(&self.values, vector) / 2.0,
                _ => self.distance_to_prepared(
                    &vector
                        .iter()
                        .map(|value| value * factor)
                        .collect::<Vec<_>>(),
                ),
            },
            Metric::Dot => -kernels().dot(&self.values, vector),
        }
    }
}
