use std::iter::repeat_n;

use rayon::prelude::*;

use tarn_runtime::{Result, give_way};

use crate::assign::Assigner;
use crate::kernels::kernels;

pub const SAMPLES_PER_CENTROID: usize = 128;

/// Samples for each centroid, and iterations. The early ones move centroids far, and need few samples.
const SCHEDULE: [(usize, usize); 2] = [(32, 6), (SAMPLES_PER_CENTROID, 3)];
pub const ITERATIONS: usize = SCHEDULE[0].1 + SCHEDULE[1].1;
/// An outlier's squared distance from the mean is over this many times the median one.
const OUTLIER_RATIO: f32 = 16.0;
/// Huge outliers hide smaller ones, so they are left out in rounds.
const MAX_OUTLIER_ROUNDS: usize = 8;

/// Lloyd's algorithm on a shuffled sample of at least `count` vectors. `step` follows each iteration.
pub fn centroids(
    sample: &[f32],
    dimensions: usize,
    count: usize,
    step: impl Fn() -> Result<()>,
) -> Result<Vec<f32>> {
    let mut centroids = sample[..count * dimensions].to_vec();
    let sizes = SCHEDULE
        .into_iter()
        .flat_map(|(per_centroid, iterations)| repeat_n(per_centroid, iterations));
    for (iteration, per_centroid) in (1..).zip(sizes) {
        let sample = &sample[..sample.len().min(per_centroid * count * dimensions)];
        // Until the last iteration outliers pull at centroids, which is how a distant group gets its own.
        improve(
            &mut centroids,
            sample,
            dimensions,
            if iteration < ITERATIONS {
                mean
            } else {
                mean_without_outliers
            },
        );
        step()?;
    }
    Ok(centroids)
}

/// It sums the differences from one of the vectors, which stay exact however far all lie from zero.
fn mean(vectors: &[&[f32]], mean: &mut [f32]) {
    let Some(&first) = vectors.first() else {
        return;
    };
    give_way();
    mean.fill(0.0);
    for &vector in vectors {
        mean.iter_mut()
            .zip(vector)
            .zip(first)
            .for_each(|((sum, value), first)| *sum += value - first);
    }
    mean.iter_mut()
        .zip(first)
        .for_each(|(sum, first)| *sum = first + *sum / vectors.len() as f32);
}

/// Codes are only as exact as vectors are near to this point, so a few huge ones must not drag it away from the rest.
pub fn mean_without_outliers(vectors: &[&[f32]], middle: &mut [f32]) {
    mean(vectors, middle);
    let mut kept: Vec<(f32, &[f32])> = vectors.iter().map(|vector| (0.0, *vector)).collect();
    for _ in 0..MAX_OUTLIER_ROUNDS {
        kept.iter_mut()
            .for_each(|(distance, vector)| *distance = kernels().squared_l2(vector, middle));
        let count = kept.len();
        let median = kept
            .select_nth_unstable_by(count / 2, |a, b| a.0.total_cmp(&b.0))
            .1
            .0;
        kept.retain(|(distance, _)| distance.total_cmp(&(OUTLIER_RATIO * median)).is_le());
        if kept.len() == count {
            return;
        }
        mean(
            &kept.iter().map(|(_, vector)| *vector).collect::<Vec<_>>(),
            middle,
        );
    }
}

fn improve(
    centroids: &mut [f32],
    sample: &[f32],
    dimensions: usize,
    middle: fn(&[&[f32]], &mut [f32]),
) {
    let nearest = Assigner::new(&*centroids, dimensions).assign(sample);
    let mut clusters = vec![Vec::new(); centroids.len() / dimensions];
    for (vector, centroid) in sample.chunks_exact(dimensions).zip(nearest) {
        clusters[centroid as usize].push(vector);
    }
    fill_empty(&mut clusters);
    centroids
        .par_chunks_exact_mut(dimensions)
        .zip(clusters)
        .for_each(|(centroid, members)| {
            if !members.is_empty() {
                middle(&members, centroid);
            }
        });
}

/// Gives each empty cluster half of one of the largest. The next iteration pulls the halves apart.
fn fill_empty<T>(clusters: &mut [Vec<T>]) {
    let mut by_size: Vec<&mut Vec<T>> = clusters.iter_mut().collect();
    by_size.sort_by_key(|cluster| cluster.len());
    let empty_count = by_size.partition_point(|cluster| cluster.is_empty());
    let (empty, others) = by_size.split_at_mut(empty_count);
    for (empty, large) in empty.iter_mut().zip(others.iter_mut().rev()) {
        **empty = large.split_off(large.len().div_ceil(2));
    }
}
