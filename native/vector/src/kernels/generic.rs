//! The algorithms behind [`super::Kernels`]. All are inlined into a function that has the features,
//! and avoid closures around [`Lanes`] operations, since a closure that is not inlined loses them.

use std::array::from_fn;

use tarn_runtime::give_way;

use super::lanes::Lanes;
use super::{BLOCK_VECTORS, Match, Panels};

/// Independent sums that hide the latency of an addition.
const CHAINS: usize = 4;
const MAX_WIDTH: usize = 16;

#[inline(always)]
pub(super) fn dot<L: Lanes>(a: &[f32], b: &[f32]) -> f32 {
    sum_of_products::<L, false>(a, b)
}

#[inline(always)]
pub(super) fn squared_l2<L: Lanes>(a: &[f32], b: &[f32]) -> f32 {
    sum_of_products::<L, true>(a, b)
}

#[inline(always)]
fn sum_of_products<L: Lanes, const OF_DIFFERENCES: bool>(a: &[f32], b: &[f32]) -> f32 {
    let length = a.len().min(b.len());
    let (mut a, mut b) = (&a[..length], &b[..length]);
    let mut sums = [L::splat(0.0); CHAINS];
    for chains in [CHAINS, 1] {
        let step = chains * L::WIDTH;
        while a.len() >= step && b.len() >= step {
            for (chain, sum) in sums[..chains].iter_mut().enumerate() {
                let (x, y) = (
                    L::load(&a[chain * L::WIDTH..]),
                    L::load(&b[chain * L::WIDTH..]),
                );
                *sum = if OF_DIFFERENCES {
                    x.sub(y).mul_add(x.sub(y), *sum)
                } else {
                    x.mul_add(y, *sum)
                };
            }
            (a, b) = (&a[step..], &b[step..]);
        }
    }
    let rest = a.iter().zip(b).map(|(x, y)| {
        if OF_DIFFERENCES {
            (x - y) * (x - y)
        } else {
            x * y
        }
    });
    total(sums) + rest.sum::<f32>()
}

#[inline(always)]
pub(super) fn byte_dot<L: Lanes>(mut numbers: &[u8], mut query: &[f32]) -> f32 {
    let mut sums = [L::splat(0.0); CHAINS];
    for chains in [CHAINS, 1] {
        let step = chains * L::WIDTH;
        while numbers.len() >= step && query.len() >= step {
            for (chain, sum) in sums[..chains].iter_mut().enumerate() {
                *sum = L::widen(&numbers[chain * L::WIDTH..])
                    .mul_add(L::load(&query[chain * L::WIDTH..]), *sum);
            }
            (numbers, query) = (&numbers[step..], &query[step..]);
        }
    }
    total(sums)
        + numbers
            .iter()
            .zip(query)
            .map(|(number, value)| f32::from(*number) * value)
            .sum::<f32>()
}

#[inline(always)]
fn total<L: Lanes>([a, b, c, d]: [L; CHAINS]) -> f32 {
    a.add(b).add(c.add(d)).sum()
}

#[inline(always)]
pub(super) fn pack<L: Lanes>(centroids: &[f32], dimensions: usize) -> Panels {
    let width = 2 * L::WIDTH;
    let panel_length = (1 + dimensions) * width;
    let mut values = vec![0.0; centroids.len().div_ceil(width * dimensions) * panel_length];
    for (panel, group) in values
        .chunks_exact_mut(panel_length)
        .zip(centroids.chunks(width * dimensions))
    {
        panel[..width].fill(f32::NEG_INFINITY);
        for (lane, centroid) in group.chunks_exact(dimensions).enumerate() {
            panel[lane] = -0.5 * dot::<L>(centroid, centroid);
            for (dimension, value) in centroid.iter().enumerate() {
                panel[(1 + dimension) * width + lane] = *value;
            }
        }
    }
    Panels { dimensions, values }
}

/// A matrix product that keeps only each row's maximum. A panel stays in the first cache while all the
/// vectors pass by.
#[inline(always)]
pub(super) fn assign<L: Lanes, const TILE: usize>(
    centroids: &Panels,
    vectors: &[&[f32]],
) -> Vec<Match> {
    let width = 2 * L::WIDTH;
    let mut best = vec![Match::NONE; vectors.len()];
    for (number, panel) in centroids
        .values
        .chunks_exact((1 + centroids.dimensions) * width)
        .enumerate()
    {
        give_way();
        for (tile, best) in vectors.chunks(TILE).zip(best.chunks_mut(TILE)) {
            for ([left, right], best) in score_tile::<L, TILE>(panel, tile).into_iter().zip(best) {
                if left.max(right).any_above(best.score) {
                    let mut scores = [0.0; 2 * MAX_WIDTH];
                    left.store(&mut scores);
                    right.store(&mut scores[L::WIDTH..]);
                    for (lane, &score) in scores[..width].iter().enumerate() {
                        if score > best.score {
                            *best = Match {
                                centroid: (number * width + lane) as u32,
                                score,
                            };
                        }
                    }
                }
            }
        }
    }
    best
}

#[inline(always)]
pub(super) fn scores<L: Lanes, const TILE: usize>(
    centroids: &Panels,
    vectors: &[&[f32]],
) -> Vec<Vec<f32>> {
    let width = 2 * L::WIDTH;
    let panels = centroids
        .values
        .chunks_exact((1 + centroids.dimensions) * width);
    let mut scores = vec![vec![0.0; panels.len() * width]; vectors.len()];
    for (number, panel) in panels.enumerate() {
        give_way();
        for (tile, scores) in vectors.chunks(TILE).zip(scores.chunks_mut(TILE)) {
            for ([left, right], scores) in
                score_tile::<L, TILE>(panel, tile).into_iter().zip(scores)
            {
                left.store(&mut scores[number * width..]);
                right.store(&mut scores[number * width + L::WIDTH..]);
            }
        }
    }
    scores
}

/// A tile with fewer vectors is filled up with its last.
#[inline(always)]
fn score_tile<L: Lanes, const TILE: usize>(panel: &[f32], tile: &[&[f32]]) -> [[L; 2]; TILE] {
    let (start, panel) = panel.split_at(2 * L::WIDTH);
    let dimensions = panel.len() / (2 * L::WIDTH);
    let mut vectors = [&[][..]; TILE];
    for (row, vector) in vectors.iter_mut().enumerate() {
        *vector = &tile[row.min(tile.len() - 1)][..dimensions];
    }
    let mut scores = [[L::load(start), L::load(&start[L::WIDTH..])]; TILE];
    for (dimension, centroids) in (0..dimensions).zip(panel.chunks_exact(2 * L::WIDTH)) {
        let (left, right) = (L::load(centroids), L::load(&centroids[L::WIDTH..]));
        for row in 0..TILE {
            // SAFETY: each vector was cut to `dimensions` above.
            let value = L::splat(unsafe { *vectors[row].get_unchecked(dimension) });
            scores[row] = [
                value.mul_add(left, scores[row][0]),
                value.mul_add(right, scores[row][1]),
            ];
        }
    }
    scores
}

#[inline(always)]
pub(super) fn hadamard<L: Lanes>(values: &mut [f32]) {
    let scale = (values.len() as f32).sqrt().recip();
    for block in values.as_chunks_mut::<MAX_WIDTH>().0 {
        let mixed = butterflies::<8>(butterflies::<4>(butterflies::<2>(butterflies::<1>(*block))));
        *block = mixed.map(|value| value * scale);
    }
    let mut stride = MAX_WIDTH;
    while stride < values.len() {
        for pair in values.chunks_exact_mut(2 * stride) {
            let (low, high) = pair.split_at_mut(stride);
            for (low, high) in low
                .chunks_exact_mut(L::WIDTH)
                .zip(high.chunks_exact_mut(L::WIDTH))
            {
                let (a, b) = (L::load(low), L::load(high));
                a.add(b).store(low);
                a.sub(b).store(high);
            }
        }
        stride *= 2;
    }
}

#[inline(always)]
fn butterflies<const STRIDE: usize>(x: [f32; MAX_WIDTH]) -> [f32; MAX_WIDTH] {
    from_fn(|at| {
        if at & STRIDE == 0 {
            x[at ^ STRIDE] + x[at]
        } else {
            x[at ^ STRIDE] - x[at]
        }
    })
}

#[inline(always)]
#[expect(
    clippy::extra_unused_type_parameters,
    reason = "the compiler vectorises this loop by itself"
)]
pub(super) fn quantize<L>(
    values: &[f32],
    scale: f32,
    bits: u32,
    levels: &mut [f32],
    numbers: &mut [u8],
) {
    // Adding 2^23 leaves the nearest integer in the low bits, and vectorises where a cast does not.
    const ROUNDER: f32 = (1 << 23) as f32;
    let top = ((1 << bits) - 1) as f32;
    for ((value, level), number) in values.iter().zip(levels).zip(numbers) {
        let rounded = (value * scale + top / 2.0).max(0.0).min(top) + ROUNDER;
        *number = rounded.to_bits() as u8;
        *level = rounded - ROUNDER - top / 2.0;
    }
}

/// Puts the numbers of one register together from their bits, and then multiplies them as floats.
#[inline(always)]
pub(super) fn plane_dot<L: Lanes>(planes: &[u8], query: &[f32]) -> f32 {
    let mut sums = [L::splat(0.0); CHAINS];
    let (plane_bytes, step_bytes) = ((query.len() / 8).max(1), L::WIDTH / 2);
    for (step, query) in query.chunks_exact(CHAINS * L::WIDTH).enumerate() {
        let (mut numbers, mut at) = (L::load_bytes(&[0; 4 * MAX_WIDTH]), step * step_bytes);
        while let Some(bits) = planes.get(at..at + step_bytes) {
            numbers = L::add_words(L::add_words(numbers, numbers), L::spread_bits(bits));
            at += plane_bytes;
        }
        let mut stored = [0; 2 * MAX_WIDTH];
        L::store_words(numbers, &mut stored);
        let numbers: &[u8] = bytemuck::cast_slice(&stored);
        for (chain, sum) in sums.iter_mut().enumerate() {
            *sum = L::widen(&numbers[chain * L::WIDTH..])
                .mul_add(L::load(&query[chain * L::WIDTH..]), *sum);
        }
    }
    total(sums)
}

/// Sums pairs of bytes as words, and their high bytes apart, which gives the low bytes' sums too.
#[inline(always)]
pub(super) fn scan_block<L: Lanes>(codes: &[u8], tables: &[u8]) -> [u32; BLOCK_VECTORS] {
    // The sum of 256 bytes fits a word.
    const RUN_BYTES: usize = 256 * 16;
    let mut sums = [0; BLOCK_VECTORS];
    for (codes, tables) in codes.chunks(RUN_BYTES).zip(tables.chunks(RUN_BYTES)) {
        let zero = L::load_bytes(&[0; 4 * MAX_WIDTH]);
        let (mut pairs, mut highs) = ([zero; 2], [zero; 2]);
        for (codes, tables) in codes
            .chunks_exact(4 * L::WIDTH)
            .zip(tables.chunks_exact(4 * L::WIDTH))
        {
            let entries = L::look_up(L::load_bytes(tables), L::load_bytes(codes));
            for half in 0..2 {
                pairs[half] = L::add_words(pairs[half], entries[half]);
                highs[half] = L::add_words(highs[half], L::high_bytes(entries[half]));
            }
        }
        for half in 0..2 {
            let (pairs, highs) = (fold_groups::<L>(pairs[half]), fold_groups::<L>(highs[half]));
            for word in 0..8 {
                sums[16 * half + 2 * word] += u32::from(pairs[word].wrapping_sub(highs[word] << 8));
                sums[16 * half + 2 * word + 1] += u32::from(highs[word]);
            }
        }
    }
    sums
}

#[inline(always)]
fn fold_groups<L: Lanes>(words: L::Bytes) -> [u16; 8] {
    let mut stored = [0; 2 * MAX_WIDTH];
    L::store_words(words, &mut stored);
    from_fn(|word| {
        (0..L::WIDTH / 4).fold(0, |sum: u16, group| {
            sum.wrapping_add(stored[8 * group + word])
        })
    })
}
