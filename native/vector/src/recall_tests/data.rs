//! A seeded family of data sets, each skewed in one way that real collections are.

use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

type Vector = Vec<f32>;

#[derive(Clone, Copy, Debug)]
pub enum Skew {
    /// Standard normal values, for comparison.
    None,
    /// Each vector is stored this many times in a row, with noise of this size. The queries are other vectors.
    Copies(usize, f32),
    /// This many vectors are this many times too large.
    Outliers(usize, f32),
    /// One vector has this value in every dimension.
    Sentinel(f32),
    /// This is added to every value.
    Offset(f32),
    /// Every value is multiplied by this.
    Scaled(f32),
    /// The first dimension is this many times as wide as the last.
    UnevenDimensions(f32),
    /// One dimension is this many times as wide as all others.
    WideDimension(f32),
    ConstantDimensions,
    /// The logarithm of the lengths has this standard deviation.
    HeavyTailedLengths(f32),
    HeavyTailedValues,
    Sparse,
    Bytes,
    Binary,
    /// This many clusters, whose sizes follow Zipf's law, and whose centres are this many times as spread out as
    /// their members.
    UnevenClusters(usize, f32),
    LowRank(usize),
    /// This share of the vectors is zero.
    Zeros(f64),
}

pub struct DataSet {
    pub vectors: Vec<Vector>,
    pub queries: Vec<Vector>,
}

struct Chance {
    random: SmallRng,
    dimensions: usize,
}

impl Chance {
    /// By the method of Box and Muller.
    fn normal(&mut self) -> f32 {
        let radius = (-2.0 * (1.0 - self.random.random::<f32>()).ln()).sqrt();
        radius * (std::f32::consts::TAU * self.random.random::<f32>()).cos()
    }

    /// `shape` gets each dimension's number and a normal value.
    fn vector(&mut self, shape: impl Fn(usize, f32) -> f32) -> Vector {
        (0..self.dimensions)
            .map(|at| shape(at, self.normal()))
            .collect()
    }
}

impl Skew {
    pub fn draw(self, seed: u64, rows: usize, dimensions: usize, queries: usize) -> DataSet {
        let mut chance = Chance {
            random: SmallRng::seed_from_u64(seed),
            dimensions,
        };
        let patterns: Vec<Vector> = (0..1000).map(|_| chance.vector(|_, value| value)).collect();
        let mut vectors: Vec<Vector> = (0..rows)
            .map(|_| self.vector(&mut chance, &patterns))
            .collect();
        let queries = (0..queries)
            .map(|_| self.vector(&mut chance, &patterns))
            .collect();
        self.spoil(&mut vectors, &mut chance);
        DataSet { vectors, queries }
    }

    /// A row or a query. `patterns` serve as the centres of clusters, or as the axes of a subspace.
    fn vector(self, chance: &mut Chance, patterns: &[Vector]) -> Vector {
        let last = (chance.dimensions - 1) as f32;
        match self {
            Self::None
            | Self::Copies(..)
            | Self::Outliers(..)
            | Self::Sentinel(_)
            | Self::Zeros(_) => chance.vector(|_, value| value),
            Self::Offset(offset) => chance.vector(|_, value| value + offset),
            Self::Scaled(factor) => chance.vector(|_, value| value * factor),
            Self::UnevenDimensions(ratio) => {
                chance.vector(|at, value| value * ratio.powf(1.0 - at as f32 / last))
            }
            Self::WideDimension(ratio) => {
                chance.vector(|at, value| if at == 5 { value * ratio } else { value })
            }
            Self::ConstantDimensions => {
                chance.vector(|at, value| if at % 8 < 5 { at as f32 } else { value })
            }
            Self::HeavyTailedLengths(deviation) => {
                let length = (deviation * chance.normal()).exp();
                chance.vector(|_, value| value * length)
            }
            Self::HeavyTailedValues => chance.vector(|_, value| (1.5 * value).exp()),
            Self::Sparse => {
                let mut vector = vec![0.0; chance.dimensions];
                for _ in 0..4 {
                    vector[chance.random.random_range(0..chance.dimensions)] =
                        chance.normal().abs();
                }
                vector
            }
            Self::Bytes => {
                chance.vector(|_, value| (60.0 + 80.0 * value).round().clamp(0.0, 255.0))
            }
            Self::Binary => chance.vector(|_, value| f32::from(value > 0.0)),
            Self::UnevenClusters(count, spread) => {
                let centre =
                    &patterns[(count as f32 + 1.0).powf(chance.random.random()) as usize - 1];
                chance.vector(|at, value| value + spread * centre[at])
            }
            Self::LowRank(rank) => {
                let weights: Vector = (0..rank).map(|_| chance.normal()).collect();
                chance.vector(|at, _| {
                    weights
                        .iter()
                        .zip(patterns)
                        .map(|(weight, axis)| weight * axis[at])
                        .sum()
                })
            }
        }
    }

    /// Adds what only the rows have.
    fn spoil(self, vectors: &mut [Vector], chance: &mut Chance) {
        let mut rows: Vec<usize> = (0..vectors.len()).collect();
        rows.shuffle(&mut chance.random);
        match self {
            Self::Copies(count, noise) => {
                for copies in vectors.chunks_mut(count) {
                    let original = copies[0].clone();
                    copies.fill_with(|| chance.vector(|at, value| original[at] + noise * value));
                }
            }
            Self::Outliers(count, factor) => {
                rows[..count]
                    .iter()
                    .for_each(|row| vectors[*row] = chance.vector(|_, value| value * factor));
            }
            Self::Sentinel(value) => vectors[rows[0]].fill(value),
            Self::Zeros(share) => {
                let count = (share * rows.len() as f64) as usize;
                rows[..count].iter().for_each(|row| vectors[*row].fill(0.0));
            }
            _ => {}
        }
    }
}
