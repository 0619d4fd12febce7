//! RaBitQ: a rotated residual, rounded to a grid. A record has a second estimate from the signs alone,
//! which is scanned fast, and whose error bound rules out most rows.

use bytemuck::{Pod, Zeroable};

use super::{CODE_START, Estimate, Residual, finite, padded};
use crate::IndexSpec;
use crate::kernels::{BLOCK_VECTORS, kernels};

/// For 1 to 8 bits, the step of the uniform quantizer with least error on a unit Gaussian.
const GAUSSIAN_STEPS: [f32; 8] = [1.596, 0.9957, 0.586, 0.3352, 0.1881, 0.1041, 0.0569, 0.0308];
/// The root mean square errors of those quantizers.
const GAUSSIAN_ERRORS: [f32; 8] = [0.603, 0.345, 0.193, 0.107, 0.0591, 0.0323, 0.0174, 0.0094];

/// Comes before the bit planes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SignEstimate {
    estimate: Estimate,
    /// The standard error, for each unit between query and centroid.
    error: f32,
}

impl SignEstimate {
    /// `levels` have the signs of the code, and are overwritten.
    fn of(residual: &Residual, levels: &mut [f32]) -> Self {
        let dimensions = levels.len() as f32;
        levels
            .iter_mut()
            .for_each(|level| *level = 0.5f32.copysign(*level));
        let estimate = residual.estimate(levels);
        // The stretched signs differ from the residual by a vector at right angles to it, in a random direction.
        let stretch = estimate.scale / residual.weight;
        let squared_miss =
            (stretch * stretch * dimensions / 4.0 - residual.squared_length).max(0.0);
        let error = residual.weight.abs() * (squared_miss / (dimensions - 1.0)).sqrt();
        Self { estimate, error }
    }
}

/// Adds a record with nothing but the signs, which is all that a [`SignBlock`] reads.
pub fn encode_signs(residual: &Residual, records: &mut Vec<u8>) {
    records.extend([0; CODE_START]);
    records.extend_from_slice(bytemuck::bytes_of(&SignEstimate::of(
        residual,
        &mut residual.values.to_vec(),
    )));
    let signs =
        |values: &[f32; 8]| gather_bits(values.map(|value| value.is_sign_positive().into()), 0);
    records.extend(residual.values.as_chunks().0.iter().map(signs));
}

pub fn code_bytes(spec: &IndexSpec) -> usize {
    size_of::<SignEstimate>() + spec.bits as usize * padded(spec.dimensions) / 8
}

/// The error of a code of so many bits, as a share of the residual's length and in steps of its grid.
pub fn code_error(bits: u32) -> (f32, f32) {
    let share = GAUSSIAN_ERRORS[bits as usize - 1];
    (share, share / GAUSSIAN_STEPS[bits as usize - 1])
}

pub fn planes(record: &[u8]) -> &[u8] {
    &record[CODE_START + size_of::<SignEstimate>()..]
}

/// `levels` and `numbers` are buffers as long as the residual.
pub fn encode(
    residual: &Residual,
    bits: u32,
    levels: &mut [f32],
    numbers: &mut [u8],
    records: &mut Vec<u8>,
) {
    let dimensions = levels.len() as f32;
    let step = GAUSSIAN_STEPS[bits as usize - 1] * (residual.squared_length / dimensions).sqrt();
    kernels().quantize(residual.values, finite(step.recip()), bits, levels, numbers);
    records.extend_from_slice(bytemuck::bytes_of(&residual.estimate(levels)));

    records.extend_from_slice(bytemuck::bytes_of(&SignEstimate::of(residual, levels)));

    for bit in (0..bits).rev() {
        records.extend(
            numbers
                .as_chunks::<8>()
                .0
                .iter()
                .map(|numbers| gather_bits(*numbers, bit)),
        );
    }
}

/// Adds the levels of a code to `levels`.
pub fn decode(code: &[u8], spec: &IndexSpec, levels: &mut Vec<f32>) {
    let mut numbers = vec![[0u8; 8]; padded(spec.dimensions) / 8];
    for plane in code[size_of::<SignEstimate>()..].chunks_exact(numbers.len()) {
        for (numbers, bits) in numbers.iter_mut().zip(plane) {
            *numbers = std::array::from_fn(|at| numbers[at] << 1 | bits >> at & 1);
        }
    }
    let middle = ((1 << spec.bits) - 1) as f32 / 2.0;
    levels.extend(
        numbers
            .as_flattened()
            .iter()
            .map(|number| f32::from(*number) - middle),
    );
}

/// Bit `bit` of each of 8 numbers, the first number's lowest. The product lines them up in its top byte.
fn gather_bits(numbers: [u8; 8], bit: u32) -> u8 {
    let spread = u64::from_le_bytes(numbers) >> bit & 0x0101_0101_0101_0101;
    (spread.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}

/// The signs of up to 32 records, laid out for the fast scan.
pub struct SignBlock {
    codes: Vec<u8>,
    offsets: [f32; BLOCK_VECTORS],
    scales: [f32; BLOCK_VECTORS],
    errors: [f32; BLOCK_VECTORS],
}

impl SignBlock {
    pub fn new<'a>(records: impl Iterator<Item = &'a [u8]>, dimensions: usize) -> Self {
        let (offsets, scales, errors) = Default::default();
        let mut block = Self {
            codes: vec![0; padded(dimensions) / 4 * 16],
            offsets,
            scales,
            errors,
        };
        for (lane, record) in records.enumerate() {
            let signs: SignEstimate =
                bytemuck::pod_read_unaligned(&record[CODE_START..][..size_of::<SignEstimate>()]);
            block.offsets[lane] = signs.estimate.offset;
            block.scales[lane] = signs.estimate.scale;
            block.errors[lane] = signs.error;
            for (codes, signs) in block
                .codes
                .as_chunks_mut::<32>()
                .0
                .iter_mut()
                .zip(planes(record))
            {
                codes[lane % 16] |= (signs & 15) << (lane / 16 * 4);
                codes[16 + lane % 16] |= (signs >> 4) << (lane / 16 * 4);
            }
        }
        block
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.codes.len()
    }

    /// How much each record is farther than its centroid, which is `euclidean` away, less so many standard errors.
    pub fn lower_bounds(
        &self,
        query: &SignTables,
        euclidean: f32,
        confidence: f32,
    ) -> [f32; BLOCK_VECTORS] {
        let sums = kernels().scan_block(&self.codes, &query.tables);
        std::array::from_fn(|lane| {
            let product = query.floor + query.step * sums[lane] as i32 as f32;
            let error = euclidean * self.errors[lane] + query.error * self.scales[lane].abs();
            self.offsets[lane] + self.scales[lane] * product - confidence * error
        })
    }
}

/// For each 4 dimensions of a rotated query, their product with each of the 16 sign patterns, in 8 bits.
pub struct SignTables {
    tables: Vec<u8>,
    step: f32,
    floor: f32,
    /// The standard error of a product, from rounding the tables. It counts for a query that is far from the origin.
    error: f32,
}

impl SignTables {
    pub fn new(query: &[f32]) -> Self {
        let groups = query.as_chunks::<4>().0;
        let spread = |group: &[f32; 4]| group.iter().map(|value| value.abs()).sum::<f32>();
        let step = groups.iter().map(spread).fold(f32::MIN_POSITIVE, f32::max) / 255.0;
        // Adding 2^23 leaves the nearest integer in the low bits, and vectorises where a cast does not.
        const ROUNDER: f32 = (1 << 23) as f32;
        let mut tables = vec![0; 16 * groups.len()];
        for (table, group) in tables.as_chunks_mut::<16>().0.iter_mut().zip(groups) {
            let [a, b, c, d] = group.map(|value| value / step);
            let least = -([a, b, c, d].iter().map(|step| step.min(0.0)).sum::<f32>());
            let (low, high) = (
                [0.0, a, b, a + b],
                [0.0, c, d, c + d].map(|sum| least + sum),
            );
            *table = std::array::from_fn(|pattern| {
                (high[pattern / 4] + low[pattern % 4] + ROUNDER).to_bits() as u8
            });
        }
        let error = step * (groups.len() as f32 / 12.0).sqrt();
        Self {
            tables,
            step,
            error,
            floor: -0.5 * groups.iter().map(spread).sum::<f32>(),
        }
    }
}
