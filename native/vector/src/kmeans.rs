use rayon::prelude::*;

use tarn_runtime::Result;

use crate::assign::Assigner;

pub const SAMPLES_PER_CENTROID: usize = 128;

/// Samples for each centroid, and iterations. The early ones move centroids far, and need few samples.
const SCHEDULE: [(usize, usize); 2] = [(32, 6), (SAMPLES_PER_CENTROID, 3)];
pub const ITERATIONS: usize = SCHEDULE[0].1 + SCHEDULE[1].1;

/// Lloyd's algorithm on a shuffled sample of at least `count` vectors. `step` follows each iteration.
pub fn centroids(
    sample: &[f32],
    dimensions: usize,
    count: usize,
    step: impl Fn() -> Result<()>,
) -> Result<Vec<f32>> {
    let mut centroids = sample[..count * dimensions].to_vec();
    for (per_centroid, iterations) in SCHEDULE {
        let sample = &sample[..sample.len().min(per_centroid * count * dimensions)];
        for _ in 0..iterations {
            improve(&mut centroids, sample, dimensions);
            step()?;
        }
    }
    Ok(centroids)
}

pub fn mean<'a>(vectors: impl ExactSizeIterator<Item = &'a [f32]>, mean: &mut [f32]) {
    let weight = (vectors.len() as f32).recip();
    mean.fill(0.0);
    for vector in vectors {
        mean.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value * weight);
    }
}

fn improve(centroids: &mut [f32], sample: &[f32], dimensions: usize) {
    let nearest = Assigner::new(centroids, dimensions).assign(sample);
    let mut clusters = vec![Vec::new(); centroids.len() / dimensions];
    for (vector, centroid) in sample.chunks_exact(dimensions).zip(nearest) {
        clusters[centroid as usize].push(vector);
    }
    fill_empty(&mut clusters);
    centroids.par_chunks_exact_mut(dimensions).zip(clusters).for_each(|(centroid, members)| {
        if !members.is_empty() {
            mean(members.into_iter(), centroid);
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
