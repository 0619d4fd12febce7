use std::cmp::Ordering;
use std::collections::BinaryHeap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    pub row_id: u64,
    pub distance: f32,
    /// The standard error of the distance, if it is an estimate.
    pub(crate) error: f32,
}

impl Neighbour {
    pub(crate) fn exact(row_id: u64, distance: f32) -> Self {
        Self {
            row_id,
            distance,
            error: 0.0,
        }
    }
}

impl Eq for Neighbour {}

impl Ord for Neighbour {
    fn cmp(&self, other: &Self) -> Ordering {
        self.distance
            .total_cmp(&other.distance)
            .then(self.row_id.cmp(&other.row_id))
    }
}

impl PartialOrd for Neighbour {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Keeps the nearest of the rows that it is offered. Ties go to the lower row id.
pub struct Nearest {
    pub(crate) limit: usize,
    farthest_first: BinaryHeap<Neighbour>,
}

impl Nearest {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            farthest_first: BinaryHeap::new(),
        }
    }

    pub fn offer(&mut self, neighbour: Neighbour) {
        if self.farthest_first.len() < self.limit {
            self.farthest_first.push(neighbour);
        } else if let Some(mut farthest) = self.farthest_first.peek_mut()
            && neighbour < *farthest
        {
            *farthest = neighbour;
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.farthest_first.len() == self.limit
    }

    /// No row farther than this can be kept.
    pub(crate) fn bound(&self) -> f32 {
        match self.farthest_first.peek() {
            Some(farthest) if self.is_full() => farthest.distance,
            _ => f32::INFINITY,
        }
    }

    pub fn into_sorted(self) -> Vec<Neighbour> {
        self.farthest_first.into_sorted_vec()
    }
}
