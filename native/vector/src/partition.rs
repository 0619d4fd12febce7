use tarn_runtime::{Error, Result};
use tarn_store::Weigh;

use crate::graph::Graph;
use crate::kernels::BLOCK_VECTORS;
use crate::probes::Probe;
use crate::quantizer::rabitq::{SignBlock, SignTables};
use crate::quantizer::{Scorer, padded, row_id};
use crate::spec::Code;
use crate::{Allowed, Metric, Model, Nearest, Neighbour, Progress};

/// A row is ruled out if it would be too far even were the estimate from its signs wrong by this many
/// standard errors.
const CONFIDENCE: f32 = 2.5;

/// A partition's records, with what makes them quick to search.
pub struct Partition {
    /// As words, so that a flat record's floats can be read in place.
    words: Vec<u32>,
    rows: usize,
    record_bytes: usize,
    sign_blocks: Vec<SignBlock>,
    graph: Option<Graph>,
}

/// What a search brings to each partition.
pub struct Visit<'a> {
    pub scorer: Scorer<'a>,
    pub sign_tables: Option<&'a SignTables>,
    pub graph_width: usize,
    pub allowed: Option<Allowed<'a>>,
    pub allows_most: bool,
}

impl Partition {
    /// A partition as it is stored: its records, and then its graph if the index has graphs.
    pub fn build(
        model: &Model,
        partition: usize,
        mut records: Vec<u8>,
        progress: &Progress,
    ) -> Result<Vec<u8>> {
        let rows = records.len() / model.record_bytes();
        if model.spec.kind.has_graph && rows > 0 {
            let mut residuals = Vec::with_capacity(rows * padded(model.spec.dimensions));
            records
                .chunks_exact(model.record_bytes())
                .for_each(|record| model.decode(record, &mut residuals));
            let length = residuals.len() / rows;
            if model.spec.metric == Metric::Dot {
                // Unlike a distance, an inner product changes when the origin moves.
                let mut centroid = Vec::new();
                model.quantizer.transform(
                    model.centroid(partition),
                    &vec![0.0; length],
                    &mut centroid,
                );
                residuals
                    .iter_mut()
                    .zip(centroid.iter().cycle())
                    .for_each(|(value, centroid)| *value += centroid);
            }
            Graph::build(&residuals, length, model.spec.metric, progress)?.write(&mut records);
        }
        Ok(records)
    }

    /// The most memory that one row takes while its partition is built.
    pub fn build_bytes_per_row(model: &Model) -> usize {
        2 * model.record_bytes()
            + if model.spec.kind.has_graph {
                size_of::<f32>() * padded(model.spec.dimensions) + 256
            } else {
                0
            }
    }

    pub fn decode(model: &Model, rows: usize, bytes: &[u8]) -> Result<Self> {
        let record_bytes = model.record_bytes();
        let (records, rest) = bytes
            .split_at_checked(rows * record_bytes)
            .ok_or_else(|| Error::corrupt("a partition lacks records"))?;
        let mut words = vec![0; records.len().div_ceil(size_of::<u32>())];
        bytemuck::cast_slice_mut(&mut words)[..records.len()].copy_from_slice(records);
        let mut sign_blocks = Vec::new();
        if model.spec.kind.code == Code::RaBitQ {
            let blocks = records.chunks(BLOCK_VECTORS * record_bytes);
            sign_blocks.extend(blocks.map(|block| {
                SignBlock::new(block.chunks_exact(record_bytes), model.spec.dimensions)
            }));
        }
        let graph = model
            .spec
            .kind
            .has_graph
            .then(|| Graph::read(rows, rest))
            .transpose()?;
        Ok(Self {
            words,
            rows,
            record_bytes,
            sign_blocks,
            graph,
        })
    }

    /// The graph and the width to walk it with, unless a scan would be quicker.
    fn walk_for(&self, visit: &Visit, limit: usize) -> Option<(&Graph, usize)> {
        // A walk would mostly find rows that a narrow filter rules out, and a scan skips those quickly.
        let graph = self.graph.as_ref().filter(|_| visit.allows_most)?;
        let width = visit
            .graph_width
            .saturating_mul(graph.widening as usize)
            .max(limit);
        let width = if visit.allowed.is_some() {
            width.saturating_add(width / 2)
        } else {
            width
        };
        graph.is_worth_walking(width).then_some((graph, width))
    }

    pub fn search(&self, visit: &Visit, probe: Probe, nearest: &mut Nearest) {
        let measure = |row: usize| visit.scorer.distance(self.record(row), probe.distance);
        let is_allowed = |row: usize| {
            visit
                .allowed
                .is_none_or(|allowed| allowed(row_id(self.record(row))))
        };
        let offer_at = |row: usize, distance: f32, nearest: &mut Nearest| {
            if distance <= nearest.bound() {
                let record = self.record(row);
                let error = visit.scorer.error(record, distance, probe.euclidean);
                nearest.offer(Neighbour {
                    row_id: row_id(record),
                    distance,
                    error,
                });
            }
        };
        if let Some((graph, width)) = self.walk_for(visit, nearest.limit) {
            let mut found = graph.search(width, measure);
            found.retain(|found| is_allowed(found.row_id as usize));
            // A walk may not reach enough rows.
            if let Some(found) = found.get(..nearest.limit) {
                return found
                    .iter()
                    .for_each(|found| offer_at(found.row_id as usize, found.distance, nearest));
            }
        }
        let offer = |row: usize, nearest: &mut Nearest| {
            if is_allowed(row) {
                offer_at(row, measure(row), nearest);
            }
        };
        let Some(tables) = visit.sign_tables else {
            return (0..self.rows).for_each(|row| offer(row, nearest));
        };
        let mut bound = nearest.bound() - probe.distance;
        let mut likely = Vec::new();
        for (first, block) in (0..).step_by(BLOCK_VECTORS).zip(&self.sign_blocks) {
            let bounds = block.lower_bounds(tables, probe.euclidean, CONFIDENCE);
            if bounds
                .iter()
                .fold(false, |any, at_least| any | (*at_least <= bound))
            {
                let rows = bounds.into_iter().zip(first..self.rows);
                likely.extend(rows.filter(|(at_least, _)| *at_least <= bound));
            }
        }
        // The likeliest go first, and tighten the bound for the rest.
        if 2 * nearest.limit < likely.len() {
            likely.select_nth_unstable_by(nearest.limit, |a, b| a.0.total_cmp(&b.0));
        }
        for (at_least, row) in likely {
            if at_least <= bound {
                offer(row, nearest);
                bound = nearest.bound() - probe.distance;
            }
        }
    }

    fn record(&self, row: usize) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[row * self.record_bytes..][..self.record_bytes]
    }
}

impl Weigh for Partition {
    fn heap_bytes(&self) -> usize {
        let signs: usize = self.sign_blocks.iter().map(SignBlock::heap_bytes).sum();
        size_of_val(self.words.as_slice())
            + signs
            + self.graph.as_ref().map_or(0, Graph::heap_bytes)
    }
}
