//! Finds each vector's nearest centroid, on all cores.
//!
//! Many centroids are gathered into groups, and a vector meets only those of its nearest few groups. How
//! few is measured on each batch, against the exact answer for some of its vectors. So data with structure
//! is assigned many times faster, and data without any is assigned exactly.

use std::borrow::Cow;

use rayon::prelude::*;
use tarn_runtime::give_way;

use crate::kernels::{Match, Panels, kernels};
use crate::kmeans;

/// Small enough that a chunk stays in the second cache while all centroids pass by.
const CHUNK_VECTORS: usize = 96;
const MIN_GROUPED_CENTROIDS: usize = 1024;
const GROUP_CENTROIDS: usize = 64;
const TRIAL_VECTORS: usize = 96;
/// This many of the trial vectors may miss their nearest centroid. They get one that is nearly as near.
const TRIAL_MISSES: usize = 4;
/// Enough that each group gets whole tiles of vectors.
const GROUPED_CHUNK_VECTORS: usize = 512;

/// For each dimension, about how much of a centroid's squared length is lost to rounding in a score.
const SCORE_ROUNDING: f32 = 8.0 * f32::EPSILON;

pub struct Assigner<'a> {
    dimensions: usize,
    centroids: Cow<'a, [f32]>,
    squared_lengths: Vec<f32>,
    all: Panels,
    groups: Option<Groups>,
}

struct Groups {
    middles: Panels,
    /// For each group, its centroids and their numbers.
    members: Vec<(Panels, Vec<u32>)>,
    group_of: Vec<u32>,
}

impl<'a> Assigner<'a> {
    pub fn new(centroids: impl Into<Cow<'a, [f32]>>, dimensions: usize) -> Self {
        let centroids = centroids.into();
        let groups = (centroids.len() / dimensions >= MIN_GROUPED_CENTROIDS)
            .then(|| Groups::new(&centroids, dimensions));
        let squared_lengths = centroids
            .chunks_exact(dimensions)
            .map(|centroid| kernels().dot(centroid, centroid))
            .collect();
        let all = kernels().pack(&centroids, dimensions);
        Self {
            dimensions,
            centroids,
            squared_lengths,
            all,
            groups: groups.flatten(),
        }
    }

    pub fn assign(&self, vectors: &[f32]) -> Vec<u32> {
        let vectors: Vec<&[f32]> = vectors.chunks_exact(self.dimensions).collect();
        if let Some(groups) = self
            .groups
            .as_ref()
            .filter(|_| vectors.len() >= 4 * TRIAL_VECTORS)
        {
            let trial: Vec<&[f32]> = vectors
                .iter()
                .copied()
                .step_by(vectors.len() / TRIAL_VECTORS)
                .take(TRIAL_VECTORS)
                .collect();
            let probes = groups.probes_needed(&trial, &self.exactly(&trial));
            if probes <= groups.members.len() / 2 {
                return vectors
                    .par_chunks(GROUPED_CHUNK_VECTORS)
                    .flat_map_iter(|chunk| self.confirmed(chunk, groups.assign(chunk, probes)))
                    .collect();
            }
        }
        self.exactly(&vectors)
    }

    fn exactly(&self, vectors: &[&[f32]]) -> Vec<u32> {
        let chunks = vectors.par_chunks(CHUNK_VECTORS);
        chunks
            .flat_map_iter(|chunk| self.confirmed(chunk, kernels().assign(&self.all, chunk)))
            .collect()
    }

    /// Scores come from inner products, whose rounding can hide the distances between vectors that lie far from
    /// zero. Such a vector is compared again with each centroid, by subtraction.
    fn confirmed(&self, vectors: &[&[f32]], matches: Vec<Match>) -> impl Iterator<Item = u32> {
        let kernels = kernels();
        vectors.iter().zip(matches).map(move |(vector, found)| {
            let distance = |centroid: u32| {
                kernels.squared_l2(
                    vector,
                    &self.centroids[centroid as usize * self.dimensions..],
                )
            };
            give_way();
            let squared_length = self.squared_lengths[found.centroid as usize];
            // Below this range, the vector is a copy of its centroid.
            let doubtful = squared_length * SCORE_ROUNDING.powi(2)
                ..squared_length * SCORE_ROUNDING * self.dimensions as f32;
            if !doubtful.contains(&distance(found.centroid)) {
                return found.centroid;
            }
            let all = (0..self.squared_lengths.len() as u32)
                .map(|centroid| (distance(centroid), centroid));
            all.min_by(|a, b| a.0.total_cmp(&b.0))
                .map_or(found.centroid, |nearest| nearest.1)
        })
    }
}

impl Groups {
    fn new(centroids: &[f32], dimensions: usize) -> Option<Self> {
        let count = centroids.len() / dimensions / GROUP_CENTROIDS;
        let middles = kmeans::centroids(centroids, dimensions, count, || Ok(())).ok()?;
        let group_of = Assigner::new(&middles, dimensions).assign(centroids);
        let mut members = vec![(Vec::new(), Vec::new()); count];
        for ((number, centroid), &group) in
            (0..).zip(centroids.chunks_exact(dimensions)).zip(&group_of)
        {
            members[group as usize].0.extend_from_slice(centroid);
            members[group as usize].1.push(number);
        }
        let members = members
            .into_iter()
            .map(|(values, numbers)| (kernels().pack(&values, dimensions), numbers))
            .collect();
        Some(Self {
            middles: kernels().pack(&middles, dimensions),
            members,
            group_of,
        })
    }

    /// For each vector, the groups that have centroids, with the nearest `count` of them first.
    fn nearest(&self, vectors: &[&[f32]], count: usize) -> impl Iterator<Item = Vec<(f32, u32)>> {
        kernels()
            .scores(&self.middles, vectors)
            .into_iter()
            .map(move |scores| {
                let filled = scores
                    .into_iter()
                    .zip(0..)
                    .zip(&self.members)
                    .filter(|(_, members)| !members.1.is_empty());
                let mut groups: Vec<(f32, u32)> = filled.map(|(group, _)| group).collect();
                if count < groups.len() {
                    groups.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0));
                }
                groups
            })
    }

    fn probes_needed(&self, trial: &[&[f32]], nearest: &[u32]) -> usize {
        let rank = |(groups, centroid): (Vec<(f32, u32)>, &u32)| {
            let own = groups
                .iter()
                .find(|group| group.1 == self.group_of[*centroid as usize]);
            groups
                .iter()
                .filter(|group| own.is_none_or(|own| group.0 >= own.0))
                .count()
        };
        let mut ranks: Vec<usize> = self
            .nearest(trial, usize::MAX)
            .zip(nearest)
            .map(rank)
            .collect();
        ranks.sort_unstable();
        ranks[ranks.len() - 1 - TRIAL_MISSES].max(1)
    }

    fn assign(&self, vectors: &[&[f32]], probes: usize) -> Vec<Match> {
        let mut visitors = vec![Vec::new(); self.members.len()];
        for (row, groups) in self.nearest(vectors, probes).enumerate() {
            groups
                .iter()
                .take(probes)
                .for_each(|group| visitors[group.1 as usize].push(row));
        }
        let mut best = vec![Match::NONE; vectors.len()];
        for (rows, (panels, numbers)) in visitors.iter().zip(&self.members) {
            let visiting: Vec<&[f32]> = rows.iter().map(|row| vectors[*row]).collect();
            for (row, found) in rows.iter().zip(kernels().assign(panels, &visiting)) {
                if found.score > best[*row].score {
                    best[*row] = Match {
                        centroid: numbers[found.centroid as usize],
                        ..found
                    };
                }
            }
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn grouping_finds_nearly_every_nearest_centroid_whatever_structure_the_data_has() {
        const DIMENSIONS: usize = 48;
        for free_dimensions in [4, 12, DIMENSIONS] {
            let mut random = SmallRng::seed_from_u64(0);
            let values = (0..6000 * DIMENSIONS).map(|at| {
                if at % DIMENSIONS < free_dimensions {
                    random.random()
                } else {
                    0.0
                }
            });
            let values: Vec<f32> = values.collect();
            let (centroids, vectors) = values.split_at(2000 * DIMENSIONS);
            let assigner = Assigner::new(centroids, DIMENSIONS);

            let exact = assigner.exactly(&vectors.chunks(DIMENSIONS).collect::<Vec<_>>());
            let same = assigner
                .assign(vectors)
                .iter()
                .zip(&exact)
                .filter(|(a, b)| a == b)
                .count();
            assert!(
                same as f64 >= 0.9 * exact.len() as f64,
                "{free_dimensions}: {same}"
            );
        }
    }
}
