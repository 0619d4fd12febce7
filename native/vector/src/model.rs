use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use tarn_runtime::{Error, Result};

use crate::format::SegmentHead;
use crate::rabitq::record_bytes;
use crate::rotation::Rotation;
use crate::{IndexSpec, Metric, kmeans};

/// Fixed, so that equal input gives an equal index.
const SEED: u64 = 0x7461_726e;

/// What training learns: all that is needed to encode vectors, and to search them.
pub struct Model {
    pub(crate) spec: IndexSpec,
    pub(crate) centroids: Vec<f32>,
    /// The middle of the data. Measured from it a query is short, so its 8-bit tables are exact enough.
    pub(crate) origin: Vec<f32>,
    pub(crate) rotation: Rotation,
    rotation_signs: Vec<u8>,
}

impl Model {
    /// Call it on the CPU pool. A sample with fewer vectors than partitions gives fewer partitions.
    pub fn train(mut spec: IndexSpec, sample: Vec<f32>) -> Result<Self> {
        let mut random = SmallRng::seed_from_u64(SEED);
        let mut vectors: Vec<&[f32]> = sample.chunks_exact(spec.dimensions).collect();
        vectors.shuffle(&mut random);
        let mut shuffled = Vec::with_capacity(sample.len());
        vectors.retain(|vector| spec.metric.prepare(vector, &mut shuffled));
        if vectors.is_empty() {
            return Err(Error::invalid("there are no vectors to train an index on"));
        }
        spec.partitions = spec.partitions.min(vectors.len());
        drop(sample);

        let centroids = kmeans::centroids(&shuffled, spec.dimensions, spec.partitions);
        let mut origin = vec![0.0; spec.dimensions];
        kmeans::mean(centroids.chunks_exact(spec.dimensions), &mut origin);
        let rotation_signs: Vec<u8> =
            (0..Rotation::sign_bytes(spec.dimensions)).map(|_| random.random()).collect();
        Ok(Self { spec, centroids, origin, rotation: Rotation::new(&rotation_signs), rotation_signs })
    }

    pub fn partitions(&self) -> usize {
        self.spec.partitions
    }

    pub(crate) fn record_bytes(&self) -> usize {
        record_bytes(self.spec.dimensions, self.spec.bits)
    }

    pub(crate) fn centroid(&self, partition: usize) -> &[f32] {
        &self.centroids[partition * self.spec.dimensions..][..self.spec.dimensions]
    }

    pub(crate) fn to_head(&self) -> SegmentHead {
        SegmentHead {
            metric: self.spec.metric.into(),
            dimensions: self.spec.dimensions as u32,
            bits: self.spec.bits,
            centroids: self.centroids.clone(),
            origin: self.origin.clone(),
            rotation_signs: self.rotation_signs.clone(),
            partitions: Vec::new(),
        }
    }

    pub(crate) fn from_head(head: SegmentHead) -> Result<Self> {
        let SegmentHead { metric, dimensions, bits, centroids, origin, rotation_signs, partitions } = head;
        let metric = Metric::try_from(metric).map_err(Error::corrupt)?;
        let spec = IndexSpec::new(metric, dimensions as usize, 0, Some(partitions.len()), Some(bits));
        let spec = spec.map_err(Error::corrupt)?;
        if centroids.len() != spec.partitions * spec.dimensions
            || origin.len() != spec.dimensions
            || rotation_signs.len() != Rotation::sign_bytes(spec.dimensions)
        {
            return Err(Error::corrupt("the parts of the index's head differ in size"));
        }
        Ok(Self { spec, centroids, origin, rotation: Rotation::new(&rotation_signs), rotation_signs })
    }
}
