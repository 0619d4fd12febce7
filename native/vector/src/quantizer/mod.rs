//! Turns vectors into records, and records into distances.
//!
//! A flat record holds its vector. The others hold a code `y` for the direction of the residual
//! `r = x - c`, from which `r·v` is estimated as `y·v × |r|² / (y·r)`. With the query `q` and `c` measured
//! from the model's origin, every metric needs `r·(q - c)`, and of that only `y·q` depends on the query:
//!
//! ```text
//! distance = distance(query, centroid) + offset + scale × y·q
//! ```
//!
//! So one set of tables for a query serves all partitions.

mod product;
pub mod rabitq;
mod rotation;
mod screen;

use bytemuck::{Pod, Zeroable};
pub use product::Codebooks;
pub use rotation::{Rotation, padded};
pub use screen::{Screen, ScreenQuery};
use tarn_runtime::give_way;

use crate::format::StoredModel;
use crate::kernels::kernels;
use crate::spec::Code;
use crate::{IndexSpec, Metric, Model, Query};

// Records are read in place.
const _: () = assert!(cfg!(target_endian = "little"));

const ROW_ID_BYTES: usize = size_of::<u64>();
const CODE_START: usize = ROW_ID_BYTES + size_of::<Estimate>();

pub enum Quantizer {
    Flat,
    /// 256 levels between a residual's own extremes.
    Scalar,
    Product(Codebooks),
    RaBitQ(Rotation),
}

/// How far a code typically is from the residual that it stands for.
#[derive(Clone, Copy, Default)]
pub struct Precision {
    /// As a share of the residual's length.
    pub share: f32,
    /// For one dimension, in the units of the code.
    in_levels: f32,
    top_level: f32,
    /// Of the code.
    pub dimensions: usize,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Estimate {
    pub offset: f32,
    pub scale: f32,
}

/// A residual in the space of the codes, and its distance as `constant + weight × r·(q - c)`.
pub struct Residual<'a> {
    values: &'a [f32],
    centroid: &'a [f32],
    squared_length: f32,
    constant: f32,
    weight: f32,
}

impl Residual<'_> {
    /// What the code must be multiplied by to stand in for the residual. A vector that is its centroid
    /// has no direction, and needs none.
    fn stretch(&self, code: &[f32]) -> f32 {
        finite(self.squared_length / kernels().dot(code, self.values))
    }

    fn estimate(&self, code: &[f32]) -> Estimate {
        let scale = self.weight * self.stretch(code);
        Estimate {
            offset: self.constant - scale * kernels().dot(code, self.centroid),
            scale,
        }
    }
}

fn finite(value: f32) -> f32 {
    if value.is_finite() { value } else { 0.0 }
}

fn weight(metric: Metric) -> f32 {
    // Between unit vectors, the cosine distance is half the squared Euclidean one.
    if metric == Metric::L2 { -2.0 } else { -1.0 }
}

pub fn row_id(record: &[u8]) -> u64 {
    bytemuck::pod_read_unaligned(&record[..ROW_ID_BYTES])
}

fn estimate(record: &[u8]) -> Estimate {
    bytemuck::pod_read_unaligned(&record[ROW_ID_BYTES..CODE_START])
}

impl Quantizer {
    pub fn load(spec: &IndexSpec, stored: &StoredModel) -> Option<Self> {
        Some(match spec.kind.code {
            Code::Flat => Self::Flat,
            Code::Scalar => Self::Scalar,
            Code::Product => Self::Product(Codebooks::load(
                &stored.codebooks,
                stored.coded_length,
                spec.dimensions,
            )?),
            Code::RaBitQ => Self::RaBitQ(Rotation::load(&stored.rotation_signs, spec.dimensions)?),
        })
    }

    pub fn record_bytes(&self, spec: &IndexSpec) -> usize {
        match self {
            Self::Flat => ROW_ID_BYTES + size_of::<f32>() * spec.dimensions,
            Self::Scalar => CODE_START + spec.dimensions,
            Self::Product(codebooks) => CODE_START + codebooks.count(),
            Self::RaBitQ(_) => CODE_START + rabitq::code_bytes(spec),
        }
    }

    /// `None` if records are exact.
    pub fn precision(&self, spec: &IndexSpec) -> Option<Precision> {
        let rounding = 12f32.sqrt().recip();
        let ((share, in_levels), top_level, dimensions) = match self {
            Self::Flat => return None,
            Self::Scalar => ((SCALAR_ERROR, rounding), SCALAR_MIDDLE, spec.dimensions),
            Self::Product(books) => (
                (PRODUCT_ERROR, PRODUCT_ERROR * books.typical_value),
                books.typical_value,
                spec.dimensions,
            ),
            Self::RaBitQ(_) => (
                rabitq::code_error(spec.bits),
                (1 << spec.bits) as f32 / 2.0,
                padded(spec.dimensions),
            ),
        };
        Some(Precision {
            share,
            in_levels,
            top_level,
            dimensions,
        })
    }

    /// Leaves `vector - origin` in `moved`, in the space of the codes.
    pub fn transform(&self, vector: &[f32], origin: &[f32], moved: &mut Vec<f32>) {
        moved.clear();
        moved.extend(
            vector
                .iter()
                .zip(origin)
                .map(|(value, origin)| value - origin),
        );
        match self {
            Self::Flat | Self::Scalar => {}
            Self::Product(_) => moved.resize(product::padded(vector.len()), 0.0),
            Self::RaBitQ(rotation) => rotation.apply(moved),
        }
    }
}

impl Model {
    /// Makes a record of each vector. `centroids` are the model's, transformed.
    pub(crate) fn encode(
        &self,
        row_ids: &[u64],
        vectors: &[f32],
        partitions: &[u32],
        centroids: &[Vec<f32>],
    ) -> Vec<u8> {
        let (kernels, spec) = (kernels(), &self.spec);
        let vectors = vectors.chunks_exact(spec.dimensions);
        let mut records = Vec::with_capacity(row_ids.len() * self.record_bytes());
        let residual_of = |(vector, &partition): (&[f32], &u32)| {
            give_way();
            let mut residual = Vec::with_capacity(padded(spec.dimensions));
            self.quantizer
                .transform(vector, self.centroid(partition as usize), &mut residual);
            residual
        };
        let residuals: Vec<Vec<f32>> = vectors.clone().zip(partitions).map(residual_of).collect();
        let words = if let Quantizer::Product(codebooks) = &self.quantizer {
            codebooks.choose(&residuals)
        } else {
            Vec::new()
        };

        let length = residuals.first().map_or(0, Vec::len);
        let (mut code, mut numbers) = (vec![0.0; length], vec![0; length]);
        for (row, (vector, values)) in vectors.zip(&residuals).enumerate() {
            let (partition, squared_length) =
                (partitions[row] as usize, kernels.dot(values, values));
            let centroid = self.centroid(partition);
            give_way();
            let constant = match spec.metric {
                Metric::Dot => kernels.dot(centroid, centroid) - kernels.dot(centroid, vector),
                metric => squared_length * weight(metric) / -2.0,
            };
            let residual = Residual {
                values,
                centroid: &centroids[partition],
                squared_length,
                constant,
                weight: weight(spec.metric),
            };
            records.extend(row_ids[row].to_le_bytes());
            match &self.quantizer {
                Quantizer::Flat => records.extend_from_slice(bytemuck::cast_slice(vector)),
                Quantizer::Scalar => {
                    let extreme = values
                        .iter()
                        .fold(0.0, |extreme, value| value.abs().max(extreme));
                    kernels.quantize(
                        values,
                        finite(SCALAR_MIDDLE / extreme),
                        8,
                        &mut code,
                        &mut numbers,
                    );
                    records.extend_from_slice(bytemuck::bytes_of(&residual.estimate(&code)));
                    records.extend_from_slice(&numbers);
                }
                Quantizer::Product(codebooks) => {
                    codebooks.decode(&words[row], &mut code);
                    records.extend_from_slice(bytemuck::bytes_of(&residual.estimate(&code)));
                    records.extend_from_slice(&words[row]);
                }
                Quantizer::RaBitQ(_) => {
                    rabitq::encode(&residual, spec.bits, &mut code, &mut numbers, &mut records)
                }
            }
        }
        records
    }

    /// Adds a record's residual to `residuals`, as near as its code tells. For the kinds with a graph.
    pub(crate) fn decode(&self, record: &[u8], residuals: &mut Vec<f32>) {
        let (start, code) = (residuals.len(), &record[CODE_START..]);
        match self.quantizer {
            Quantizer::RaBitQ(_) => rabitq::decode(code, &self.spec, residuals),
            _ => residuals.extend(code.iter().map(|number| f32::from(*number) - SCALAR_MIDDLE)),
        }
        let stretch = estimate(record).scale / weight(self.spec.metric);
        residuals[start..]
            .iter_mut()
            .for_each(|level| *level *= stretch);
    }
}

const SCALAR_MIDDLE: f32 = 127.5;
/// The errors of these codes on normal values, as a share of the length.
const SCALAR_ERROR: f32 = 0.007;
const PRODUCT_ERROR: f32 = 0.33;

/// A query, ready to be compared with one model's records.
pub struct Scorer<'a> {
    model: &'a Model,
    query: &'a Query,
    /// The query in the space of the codes.
    pub moved: Vec<f32>,
    /// Turns a product with a code's numbers into one with its levels, which are centred on zero.
    level_shift: f32,
    word_products: Vec<[f32; 256]>,
    precision: Precision,
    /// What the arithmetic of floats loses of a product with a code.
    rounding: f32,
}

impl<'a> Scorer<'a> {
    pub fn new(model: &'a Model, query: &'a Query) -> Self {
        let mut moved = Vec::new();
        model
            .quantizer
            .transform(&query.values, &model.stored.origin, &mut moved);
        let level_shift = -0.5 * ((1u64 << model.spec.bits) - 1) as f32 * moved.iter().sum::<f32>();
        let word_products = if let Quantizer::Product(codebooks) = &model.quantizer {
            codebooks.products(&moved)
        } else {
            Vec::new()
        };
        let precision = model.quantizer.precision(&model.spec).unwrap_or_default();
        let rounding = f32::EPSILON * precision.top_level * kernels().dot(&moved, &moved).sqrt();
        Self {
            model,
            query,
            moved,
            level_shift,
            word_products,
            precision,
            rounding,
        }
    }

    /// `to_centroid` is the query's distance from the centroid of the record's partition.
    pub fn distance(&self, record: &[u8], to_centroid: f32) -> f32 {
        let product = match self.model.quantizer {
            Quantizer::Flat => {
                let vector = bytemuck::try_cast_slice(&record[ROW_ID_BYTES..]).unwrap_or_default();
                return self.query.distance_to_prepared(vector);
            }
            Quantizer::Scalar => {
                kernels().byte_dot(&record[CODE_START..], &self.moved) + self.level_shift
            }
            Quantizer::Product(_) => product::sum(&record[CODE_START..], &self.word_products),
            Quantizer::RaBitQ(_) => {
                kernels().plane_dot(rabitq::planes(record), &self.moved) + self.level_shift
            }
        };
        let Estimate { offset, scale } = estimate(record);
        to_centroid + offset + scale * product
    }

    /// The standard error of a record's `distance`. The code's own error is at right angles to the residual, so it
    /// counts in proportion to how far the query is from the vector. For an inner product that is not known, and
    /// the query's distance from the centroid, `euclidean`, stands in.
    pub fn error(&self, record: &[u8], distance: f32, euclidean: f32) -> f32 {
        if matches!(self.model.quantizer, Quantizer::Flat) {
            return 0.0;
        }
        let apart = match self.query.metric {
            Metric::L2 => distance.abs().sqrt(),
            Metric::Cosine => (2.0 * distance.abs()).sqrt(),
            Metric::Dot => euclidean,
        };
        estimate(record).scale.abs() * (self.precision.in_levels * apart + self.rounding)
    }
}
