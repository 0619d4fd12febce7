//! RaBitQ: a code `y` for the direction of a residual `r = x - c`, from which `r·v` is estimated
//! without bias as `y·v × |r|² / (y·r)`. All vectors here are rotated.
//!
//! With `q` and `c` measured from the model's origin, `r·(q - c)` is estimated from `y·q - y·c`, and
//! only `y·q` depends on the query. So every metric's distance comes out as
//!
//! ```text
//! distance(query, centroid) + offset + scale × y·q
//! ```
//!
//! and one set of lookup tables serves all partitions. A record has such an estimate from all bits
//! and another from the signs alone. The second is scanned fast, and has an error bound that rules
//! out most rows.

use bytemuck::{Pod, Zeroable};

use crate::kernels::kernels;
use crate::rotation::padded;

/// For 1 to 8 bits, the step of the uniform quantizer with least error on a unit Gaussian.
const GAUSSIAN_STEPS: [f32; 8] = [1.596, 0.9957, 0.586, 0.3352, 0.1881, 0.1041, 0.0569, 0.0308];

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Estimate {
    pub offset: f32,
    pub scale: f32,
}

/// What a record holds before its code. Tarn runs on little-endian processors only.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct RecordHead {
    pub row_id: u64,
    pub full: Estimate,
    pub signs: Estimate,
    /// The standard error of the signs' estimate, for each unit between query and centroid.
    pub sign_error: f32,
}

const _: () = assert!(cfg!(target_endian = "little"));

pub fn record_bytes(dimensions: usize, bits: u32) -> usize {
    size_of::<RecordHead>() + bits as usize * padded(dimensions) / 8
}

/// The distance as `distance(query, centroid) + constant + weight × r·(q - c)`.
#[derive(Clone, Copy)]
pub struct Expansion {
    pub constant: f32,
    pub weight: f32,
}

/// Holds the buffers that encoding reuses.
pub struct Encoder {
    bits: u32,
    levels: Vec<f32>,
    numbers: Vec<u8>,
}

impl Encoder {
    pub fn new(dimensions: usize, bits: u32) -> Self {
        Self { bits, levels: vec![0.0; padded(dimensions)], numbers: vec![0; padded(dimensions)] }
    }

    pub fn encode(
        &mut self,
        row_id: u64,
        residual: &[f32],
        centroid: &[f32],
        expansion: Expansion,
        records: &mut Vec<u8>,
    ) {
        let kernels = kernels();
        let dimensions = residual.len() as f32;
        let squared_length = kernels.dot(residual, residual);
        let step = GAUSSIAN_STEPS[self.bits as usize - 1] * (squared_length / dimensions).sqrt();
        kernels.quantize(residual, finite(step.recip()), self.bits, &mut self.levels, &mut self.numbers);

        let estimate = |code: &[f32]| {
            let stretch = finite(squared_length / kernels.dot(code, residual));
            let scale = expansion.weight * stretch;
            (Estimate { offset: expansion.constant - scale * kernels.dot(code, centroid), scale }, stretch)
        };
        let (full, _) = estimate(&self.levels);
        self.levels.iter_mut().for_each(|level| *level = 0.5f32.copysign(*level));
        let (signs, stretch) = estimate(&self.levels);
        // The stretched code differs from the residual by a vector at right angles to it, in a random direction.
        let squared_miss = (stretch * stretch * dimensions / 4.0 - squared_length).max(0.0);
        let sign_error = expansion.weight.abs() * (squared_miss / (dimensions - 1.0)).sqrt();

        records.extend_from_slice(bytemuck::bytes_of(&RecordHead { row_id, full, signs, sign_error }));
        for bit in (0..self.bits).rev() {
            records.extend(self.numbers.as_chunks::<8>().0.iter().map(|numbers| gather_bits(*numbers, bit)));
        }
    }
}

/// A vector that is its centroid has no direction, and its estimate needs none.
fn finite(value: f32) -> f32 {
    if value.is_finite() { value } else { 0.0 }
}

/// Bit `bit` of each of 8 numbers, the first number's lowest. The product lines them up in its top byte.
fn gather_bits(numbers: [u8; 8], bit: u32) -> u8 {
    let spread = u64::from_le_bytes(numbers) >> bit & 0x0101_0101_0101_0101;
    (spread.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}

/// A rotated query, ready to be multiplied with codes.
pub struct QueryTables {
    values: Vec<f32>,
    /// Turns a product with a code's numbers into one with its levels.
    level_shift: f32,
    /// For each 4 dimensions, their product with each of the 16 sign patterns, in 8 bits.
    pub tables: Vec<u8>,
    table_step: f32,
    table_floor: f32,
}

impl QueryTables {
    pub fn new(values: Vec<f32>, bits: u32) -> Self {
        let groups = values.as_chunks::<4>().0;
        let spread = |group: &[f32; 4]| group.iter().map(|value| value.abs()).sum::<f32>();
        let table_step = groups.iter().map(spread).fold(f32::MIN_POSITIVE, f32::max) / 255.0;
        let mut tables = Vec::with_capacity(16 * groups.len());
        for group in groups {
            let steps = group.map(|value| value / table_step);
            let mut entries = [0.5 - steps.iter().map(|step| step.min(0.0)).sum::<f32>(); 16];
            for (bit, step) in steps.into_iter().enumerate() {
                for (pattern, entry) in entries.iter_mut().enumerate() {
                    *entry += step * (pattern >> bit & 1) as f32;
                }
            }
            tables.extend(entries.map(|entry| entry as u8));
        }
        let table_floor = -0.5 * groups.iter().map(spread).sum::<f32>();
        let level_shift = -0.5 * ((1 << bits) - 1) as f32 * values.iter().sum::<f32>();
        Self { values, level_shift, tables, table_step, table_floor }
    }

    pub fn sign_product(&self, table_sum: u32) -> f32 {
        self.table_floor + self.table_step * table_sum as i32 as f32
    }

    pub fn full_product(&self, planes: &[u8]) -> f32 {
        kernels().plane_dot(planes, &self.values) + self.level_shift
    }
}
