//! An HNSW graph (Malkov and Yashunin, 2018) over the records of one partition.
//!
//! Layer `l` holds the nodes whose number is a multiple of `16^l`, so nothing but the links is stored
//! and node 0 is the entry. Each node has a fixed number of slots in each of its layers.

mod trial;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use tarn_runtime::{Error, Result};

use crate::kernels::kernels;
use crate::{Metric, Nearest, Neighbour, Progress};

pub const DEFAULT_WIDTH: usize = 32;
/// A walk costs at least as much as a scan of this many times its width.
const WALK_COST: usize = 12;
const LAYER_RATIO: usize = 16;
const SLOTS: usize = 24;
/// A new node leaves some slots free for later nodes to link back.
const NEW_LINKS: usize = 12;
const BUILD_WIDTH: usize = 48;
const NO_LINK: u32 = u32::MAX;

pub struct Graph {
    nodes: usize,
    /// The lowest first.
    layers: Vec<Vec<[u32; SLOTS]>>,
    /// A walk in this graph must be so many times as wide as in an easy one, to find as much.
    pub widening: u32,
}

/// For a cosine the vectors have unit length, so only the inner product needs a distance of its own.
fn graph_distance(metric: Metric, a: &[f32], b: &[f32]) -> f32 {
    if metric == Metric::Dot {
        -kernels().dot(a, b)
    } else {
        kernels().squared_l2(a, b)
    }
}

/// Nodes take the place of row ids in a [`Neighbour`].
fn node(neighbour: &Neighbour) -> usize {
    neighbour.row_id as usize
}

fn spacing(layer: usize) -> usize {
    LAYER_RATIO.pow(layer as u32)
}

impl Graph {
    fn unlinked(nodes: usize) -> Self {
        let sizes = (0..)
            .map(|layer| nodes.div_ceil(spacing(layer)))
            .take_while(|size| *size > 1);
        Self {
            nodes,
            layers: sizes.map(|size| vec![[NO_LINK; SLOTS]; size]).collect(),
            widening: 1,
        }
    }

    pub fn build(
        vectors: &[f32],
        length: usize,
        metric: Metric,
        progress: &Progress,
    ) -> Result<Self> {
        let vectors: Vec<&[f32]> = vectors.chunks_exact(length).collect();
        let between = |a: usize, b: usize| {
            Neighbour::exact(b as u64, graph_distance(metric, vectors[a], vectors[b]))
        };
        // By inner product the longest vector is nearest to all, and would be everyone's only link.
        let choose = |near: &[Neighbour], most| {
            if metric == Metric::Dot {
                near.iter().take(most).map(node).collect()
            } else {
                diverse(near, most, between)
            }
        };
        let mut graph = Self::unlinked(vectors.len());
        let mut seen = Seen::new(vectors.len());
        // Rows are often stored with their like, and a graph that grows one region at a time links them badly.
        let mut order: Vec<usize> = (1..vectors.len()).collect();
        order.shuffle(&mut SmallRng::seed_from_u64(0));
        for new in order {
            progress.advance(0)?;
            let mut entries = vec![between(new, 0)];
            for layer in (0..graph.layers.len()).rev() {
                let is_in_layer = new.is_multiple_of(spacing(layer));
                entries = graph.explore(
                    layer,
                    &entries,
                    if is_in_layer { BUILD_WIDTH } else { 1 },
                    &mut seen,
                    |other| between(new, other),
                );
                if is_in_layer {
                    graph.link(layer, new, &entries, between, choose);
                }
            }
        }
        graph.widening = trial::widening(&graph, &vectors, metric);
        Ok(graph)
    }

    pub fn is_worth_walking(&self, width: usize) -> bool {
        self.nodes > width.saturating_mul(WALK_COST)
    }

    /// The `width` nearest nodes that a walk finds, nearest first.
    pub fn search(&self, width: usize, distance: impl Fn(usize) -> f32) -> Vec<Neighbour> {
        let measure = |node: usize| Neighbour::exact(node as u64, distance(node));
        let mut seen = Seen::new(self.nodes);
        let descend = |entries: Vec<Neighbour>, layer| {
            self.explore(
                layer,
                &entries,
                if layer == 0 { width } else { 1 },
                &mut seen,
                measure,
            )
        };
        (0..self.layers.len())
            .rev()
            .fold((0..self.nodes.min(1)).map(measure).collect(), descend)
    }

    pub fn write(&self, bytes: &mut Vec<u8>) {
        self.layers
            .iter()
            .for_each(|layer| bytes.extend_from_slice(bytemuck::cast_slice(layer.as_flattened())));
        bytes.extend(self.widening.to_le_bytes());
    }

    pub fn read(nodes: usize, mut bytes: &[u8]) -> Result<Self> {
        let malformed = || Error::corrupt("a partition's graph is malformed");
        let mut graph = Self::unlinked(nodes);
        for (layer, slots) in graph.layers.iter_mut().enumerate() {
            let slots = slots.as_flattened_mut();
            let stored = bytes
                .split_off(..size_of_val(slots))
                .ok_or_else(malformed)?;
            bytemuck::cast_slice_mut(slots).copy_from_slice(stored);
            let is_sound = |&link: &u32| {
                link == NO_LINK
                    || (link as usize) < nodes && (link as usize).is_multiple_of(spacing(layer))
            };
            if !slots.iter().all(is_sound) {
                return Err(malformed());
            }
        }
        // The first release stored none.
        graph.widening = bytes
            .first_chunk()
            .map_or(1, |stored| u32::from_le_bytes(*stored));
        Ok(graph)
    }

    pub fn heap_bytes(&self) -> usize {
        self.layers
            .iter()
            .map(|layer| size_of_val(layer.as_slice()))
            .sum()
    }

    fn links(&self, layer: usize, node: usize) -> impl Iterator<Item = usize> {
        self.layers[layer][node / spacing(layer)]
            .into_iter()
            .take_while(|link| *link != NO_LINK)
            .map(|link| link as usize)
    }

    fn explore(
        &self,
        layer: usize,
        entries: &[Neighbour],
        width: usize,
        seen: &mut Seen,
        measure: impl Fn(usize) -> Neighbour,
    ) -> Vec<Neighbour> {
        seen.clear();
        let mut best = Nearest::new(width);
        let mut frontier = BinaryHeap::new();
        for entry in entries {
            seen.insert(node(entry));
            best.offer(*entry);
            frontier.push(Reverse(*entry));
        }
        while let Some(Reverse(next)) = frontier
            .pop()
            .filter(|next| next.0.distance <= best.bound())
        {
            for found in self
                .links(layer, node(&next))
                .filter(|link| seen.insert(*link))
                .map(&measure)
            {
                if found.distance < best.bound() {
                    best.offer(found);
                    frontier.push(Reverse(found));
                }
            }
        }
        best.into_sorted()
    }

    fn link(
        &mut self,
        layer: usize,
        new: usize,
        near: &[Neighbour],
        between: impl Fn(usize, usize) -> Neighbour,
        choose: impl Fn(&[Neighbour], usize) -> Vec<usize>,
    ) {
        let chosen = choose(near, NEW_LINKS);
        self.set_links(layer, new, &chosen);
        for old in chosen {
            let mut links: Vec<usize> = self.links(layer, old).chain([new]).collect();
            if links.len() > SLOTS {
                let mut near: Vec<Neighbour> =
                    links.iter().map(|link| between(old, *link)).collect();
                near.sort_unstable();
                links = choose(&near, SLOTS);
            }
            self.set_links(layer, old, &links);
        }
    }

    fn set_links(&mut self, layer: usize, node: usize, links: &[usize]) {
        self.layers[layer][node / spacing(layer)] =
            std::array::from_fn(|slot| links.get(slot).map_or(NO_LINK, |link| *link as u32));
    }
}

/// Of nodes sorted by distance, those that no chosen one is as near to. So links point different ways,
/// and copies of one vector take a single link.
fn diverse(
    near: &[Neighbour],
    most: usize,
    between: impl Fn(usize, usize) -> Neighbour,
) -> Vec<usize> {
    let mut chosen: Vec<usize> = Vec::with_capacity(most);
    for candidate in near {
        let is_covered = |other: &usize| {
            let apart = between(node(candidate), *other).distance;
            apart < candidate.distance || apart == 0.0
        };
        if chosen.len() < most && !chosen.iter().any(is_covered) {
            chosen.push(node(candidate));
        }
    }
    chosen
}

struct Seen(Vec<u64>);

impl Seen {
    fn new(nodes: usize) -> Self {
        Self(vec![0; nodes.div_ceil(64)])
    }

    fn clear(&mut self) {
        self.0.fill(0);
    }

    /// Says whether the node is new.
    fn insert(&mut self, node: usize) -> bool {
        let (word, bit) = (&mut self.0[node / 64], 1 << (node % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }
}
