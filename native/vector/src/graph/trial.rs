//! Tries a new graph with queries whose true neighbours are known, to learn how wide its walks must be.
//!
//! No one width suits all data. Copies and tight clusters fill a walk's list of candidates, and end it where it
//! stands. Among vectors of very different lengths, the short ones are nearest to all and can't link back to all.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::{DEFAULT_WIDTH, Graph, graph_distance};
use crate::kmeans::mean_without_outliers;
use crate::{Metric, Nearest, Neighbour};

const STORED_QUERIES: usize = 16;
/// More, as among clusters each finds either all of its neighbours or none.
const MADE_UP_QUERIES: usize = 48;
const NEIGHBOURS: usize = 10;
const WANTED_RECALL: f32 = 0.95;
/// A made-up query mixes this many of the vectors.
const MIXED_VECTORS: usize = 128;
const MAX_SPREAD: f32 = 1.5;

struct Trial {
    query: Vec<f32>,
    /// The distance of the last of its true neighbours.
    reach: f32,
}

/// The least power of two by which the default width must be multiplied, for walks to find most neighbours.
pub fn widening(graph: &Graph, vectors: &[&[f32]], metric: Metric) -> u32 {
    if !graph.is_worth_walking(DEFAULT_WIDTH) {
        return 1;
    }
    let mut random = SmallRng::seed_from_u64(0);
    let mut middle = vec![0.0; vectors[0].len()];
    mean_without_outliers(vectors, &mut middle);
    let with_truth = |query| Trial::new(query, vectors, metric);
    let stored = vectors
        .sample(&mut random, STORED_QUERIES)
        .map(|vector| vector.to_vec());
    let stored: Vec<Trial> = stored.map(with_truth).collect();
    let made_up = (0..MADE_UP_QUERIES).map(|_| mixture(vectors, &middle, &mut random));
    let made_up: Vec<Trial> = made_up.map(with_truth).collect();

    let is_enough = |width: usize, trials: &[Trial]| {
        let found: usize = trials
            .iter()
            .map(|trial| trial.found(graph, width, vectors, metric))
            .sum();
        found as f32 >= WANTED_RECALL * (trials.len() * NEIGHBOURS) as f32
    };
    let mut width = DEFAULT_WIDTH;
    while graph.is_worth_walking(width)
        && !(is_enough(width, &stored) && is_enough(width, &made_up))
    {
        width *= 2;
    }
    (width / DEFAULT_WIDTH) as u32
}

/// A query that is spread as the vectors are, or a little more, and is near to none of them.
fn mixture(vectors: &[&[f32]], middle: &[f32], random: &mut SmallRng) -> Vec<f32> {
    let mut query = middle.to_vec();
    let share = random.random_range(1.0..MAX_SPREAD) / (MIXED_VECTORS as f32).sqrt();
    for vector in vectors.sample(random, MIXED_VECTORS) {
        let weight = if random.random() { share } else { -share };
        for ((sum, value), middle) in query.iter_mut().zip(*vector).zip(middle) {
            *sum += weight * (value - middle);
        }
    }
    query
}

impl Trial {
    fn new(query: Vec<f32>, vectors: &[&[f32]], metric: Metric) -> Self {
        let mut nearest = Nearest::new(NEIGHBOURS);
        for (node, vector) in (0..).zip(vectors) {
            nearest.offer(Neighbour::exact(
                node,
                graph_distance(metric, &query, vector),
            ));
        }
        Self {
            query,
            reach: nearest.bound(),
        }
    }

    /// How many true neighbours a walk finds. Any copy of one is as good.
    fn found(&self, graph: &Graph, width: usize, vectors: &[&[f32]], metric: Metric) -> usize {
        let walked = graph.search(width, |node| {
            graph_distance(metric, &self.query, vectors[node])
        });
        walked
            .iter()
            .take(NEIGHBOURS)
            .filter(|found| found.distance <= self.reach)
            .count()
    }
}
