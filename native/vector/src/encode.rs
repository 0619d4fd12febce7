use std::sync::Arc;

use rayon::prelude::*;
use tarn_runtime::give_way;

use crate::Model;
use crate::assign::Assigner;
use crate::shuffle::Records;

/// What one thread encodes at a time.
const CHUNK_VECTORS: usize = 96;

/// Rows to index. A vector that has no distances is left out.
pub struct Vectors {
    pub row_ids: Vec<u64>,
    pub values: Box<dyn AsRef<[f32]> + Send + Sync>,
}

/// A model, with its centroids in the forms that encoding needs.
pub struct Encoder {
    model: Arc<Model>,
    assigner: Assigner<'static>,
    transformed_centroids: Vec<Vec<f32>>,
}

impl Encoder {
    pub fn new(model: Arc<Model>) -> Self {
        let transform = |partition| {
            let mut moved = Vec::new();
            model
                .quantizer
                .transform(model.centroid(partition), &model.stored.origin, &mut moved);
            moved
        };
        let transformed_centroids = (0..model.spec.partitions)
            .into_par_iter()
            .map(transform)
            .collect();
        Self {
            assigner: Assigner::new(model.stored.centroids.clone(), model.spec.dimensions),
            transformed_centroids,
            model,
        }
    }

    /// Works on all cores.
    pub fn encode(&self, vectors: Vectors) -> Vec<Records> {
        let spec = &self.model.spec;
        let (mut row_ids, values) = (vectors.row_ids, (*vectors.values).as_ref());
        let mut prepared = Vec::with_capacity(values.len());
        let mut each = values.chunks_exact(spec.dimensions);
        row_ids.retain(|_| {
            give_way();
            each.next()
                .is_some_and(|vector| spec.metric.prepare(vector, &mut prepared))
        });
        let partitions = self.assigner.assign(&prepared);

        let chunks = (
            row_ids.par_chunks(CHUNK_VECTORS),
            prepared.par_chunks(CHUNK_VECTORS * spec.dimensions),
            partitions.par_chunks(CHUNK_VECTORS),
        );
        let encode = |(row_ids, vectors, partitions): (_, _, &[u32])| Records {
            bytes: self
                .model
                .encode(row_ids, vectors, partitions, &self.transformed_centroids),
            partitions: partitions.to_vec(),
        };
        chunks.into_par_iter().map(encode).collect()
    }
}
