//! Finds the partitions whose centroids are nearest to a query.

use crate::kernels::kernels;
use crate::quantizer::ScreenQuery;
use crate::{Metric, Model, Nearest, Neighbour, Query};

/// Where a query lies from a partition's centroid.
#[derive(Clone, Copy)]
pub struct Probe {
    pub partition: usize,
    /// By the index's metric.
    pub distance: f32,
    pub euclidean: f32,
}

/// The partitions that a search has not looked in yet.
pub struct Probes<'a> {
    model: &'a Model,
    query: &'a Query,
    /// Each with a distance that its centroid is not nearer than.
    left: Vec<(f32, u32)>,
    taken: Vec<Probe>,
}

impl<'a> Probes<'a> {
    /// Empty partitions are left out.
    pub fn new(
        model: &'a Model,
        query: &'a Query,
        screened: &ScreenQuery,
        partition_rows: &[u32],
    ) -> Self {
        let all = model
            .centroid_screen()
            .lower_bounds(screened)
            .into_iter()
            .zip(0..);
        let mut left = Vec::with_capacity(partition_rows.len());
        left.extend(all.filter(|(_, partition)| partition_rows[*partition as usize] > 0));
        Self {
            model,
            query,
            left,
            taken: Vec::new(),
        }
    }

    /// The next so many, or fewer at the end. Nearest first, so that a search's bound tightens early.
    pub fn take(&mut self, count: usize) -> &[Probe] {
        if !self.taken.is_empty() {
            self.taken.sort_unstable_by_key(|probe| probe.partition);
            let is_taken = |partition| {
                self.taken
                    .binary_search_by_key(&partition, |probe| probe.partition)
                    .is_ok()
            };
            self.left
                .retain(|(_, partition)| !is_taken(*partition as usize));
        }
        // The likeliest are measured first, and then rule out most others.
        if count < self.left.len() {
            self.left
                .select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0));
        }
        let mut nearest = Nearest::new(count);
        for &(at_least, partition) in &self.left {
            if at_least <= nearest.bound() || !nearest.is_full() {
                nearest.offer(Neighbour::exact(
                    partition.into(),
                    self.distance(partition as usize),
                ));
            }
        }
        self.taken = nearest
            .into_sorted()
            .into_iter()
            .map(|centroid| self.probe(centroid))
            .collect();
        &self.taken
    }

    fn distance(&self, partition: usize) -> f32 {
        let (query, centroid) = (&self.query.values, self.model.centroid(partition));
        match self.query.metric {
            Metric::L2 => kernels().squared_l2(query, centroid),
            Metric::Cosine => kernels().squared_l2(query, centroid) / 2.0,
            Metric::Dot => -kernels().dot(query, centroid),
        }
    }

    fn probe(
        &self,
        Neighbour {
            row_id, distance, ..
        }: Neighbour,
    ) -> Probe {
        let partition = row_id as usize;
        let squared = match self.query.metric {
            Metric::L2 => distance,
            Metric::Cosine => 2.0 * distance,
            Metric::Dot => kernels().squared_l2(&self.query.values, self.model.centroid(partition)),
        };
        Probe {
            partition,
            distance,
            euclidean: squared.sqrt(),
        }
    }
}
