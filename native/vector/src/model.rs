use std::sync::OnceLock;

use prost::Message;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tarn_runtime::{Error, Result, give_way};

use crate::format::StoredModel;
use crate::kernels::kernels;
use crate::quantizer::{Codebooks, Quantizer, Rotation, Screen, padded};
use crate::spec::Code;
use crate::{IndexSpec, Metric, Progress, Stage, kmeans};

/// Fixed, so that equal input gives an equal index.
const SEED: u64 = 0x7461_726e;
const ORIGIN_ROWS: usize = 1024;

/// What training learns: all that is needed to encode vectors, and to search them.
pub struct Model {
    pub spec: IndexSpec,
    pub(crate) stored: StoredModel,
    pub(crate) quantizer: Quantizer,
    /// The length of the longest centroid.
    pub(crate) centroid_length: f32,
    /// For screens, if the quantizer has no rotation of its own.
    spare_rotation: OnceLock<Rotation>,
    centroid_screen: OnceLock<Screen>,
}

impl Model {
    /// How many random rows training can use.
    pub(crate) fn sample_rows(spec: &IndexSpec, has_centroids: bool) -> usize {
        let for_centroids = if has_centroids {
            0
        } else {
            spec.partitions * kmeans::SAMPLES_PER_CENTROID
        };
        for_centroids.max(if spec.kind.code == Code::Product {
            Codebooks::SAMPLE_ROWS
        } else {
            0
        })
    }

    /// A sample with fewer vectors than partitions gives fewer partitions, and one with none gives no model.
    pub(crate) fn train(
        spec: IndexSpec,
        mut sample: Vec<f32>,
        centroids: Option<Vec<f32>>,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let IndexSpec {
            kind,
            metric,
            dimensions,
            partitions,
            bits,
        } = spec;
        let rows = prepare_sample(&mut sample, metric, dimensions);
        if rows == 0 && Self::sample_rows(&spec, centroids.is_some()) > 0 {
            return Ok(None);
        }
        progress.begin(Stage::Training, kmeans::ITERATIONS as u64);
        let centroids = match centroids {
            Some(given) => given,
            None => kmeans::centroids(&sample, dimensions, partitions.min(rows), || {
                progress.advance(1)
            })?,
        };
        // From the middle of the data a query is short, so its 8-bit tables are exact enough.
        let mut origin = vec![0.0; dimensions];
        let typical = if rows > 0 { &sample } else { &centroids }
            .chunks_exact(dimensions)
            .take(ORIGIN_ROWS);
        kmeans::mean_without_outliers(&typical.collect::<Vec<_>>(), &mut origin);

        let mut stored = StoredModel {
            kind: kind.name().into(),
            metric: metric.name().into(),
            bits,
            origin,
            ..Default::default()
        };
        if kind.code == Code::RaBitQ {
            stored.rotation_signs = rotation_signs(dimensions);
        } else if kind.code == Code::Product {
            (stored.codebooks, stored.coded_length) =
                Codebooks::train(sample, &centroids, dimensions, progress)?;
        }
        Self::load(StoredModel {
            centroids,
            ..stored
        })
        .map(Some)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.stored.encode_to_vec()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::load(StoredModel::decode(bytes).map_err(Error::corrupt)?)
    }

    pub(crate) fn load(stored: StoredModel) -> Result<Self> {
        let dimensions = stored.origin.len();
        let partitions = stored.centroids.len() / dimensions.max(1);
        let spec = IndexSpec::new(
            stored.kind.parse()?,
            stored.metric.parse()?,
            dimensions,
            partitions,
            Some(stored.bits),
        )?;
        let quantizer = Quantizer::load(&spec, &stored)
            .filter(|_| stored.centroids.len() == partitions * dimensions);
        let squared_lengths = stored
            .centroids
            .chunks_exact(dimensions)
            .map(|centroid| kernels().dot(centroid, centroid));
        Ok(Self {
            spec,
            centroid_length: squared_lengths.fold(0.0, f32::max).sqrt(),
            quantizer: quantizer
                .ok_or_else(|| Error::corrupt("the parts of a model differ in size"))?,
            stored,
            spare_rotation: OnceLock::new(),
            centroid_screen: OnceLock::new(),
        })
    }

    /// The vector from the origin, rotated. With RaBitQ, that is the space of the codes.
    pub(crate) fn rotated(&self, vector: &[f32]) -> Vec<f32> {
        let rotation = match &self.quantizer {
            Quantizer::RaBitQ(rotation) => rotation,
            _ => self
                .spare_rotation
                .get_or_init(|| Rotation::new(&rotation_signs(self.spec.dimensions))),
        };
        let mut moved = Vec::with_capacity(padded(vector.len()));
        moved.extend(
            vector
                .iter()
                .zip(&self.stored.origin)
                .map(|(value, origin)| value - origin),
        );
        rotation.apply(&mut moved);
        moved
    }

    pub(crate) fn centroid_screen(&self) -> &Screen {
        let centroids = self.stored.centroids.chunks_exact(self.spec.dimensions);
        self.centroid_screen
            .get_or_init(|| Screen::new(self, centroids))
    }

    pub(crate) fn record_bytes(&self) -> usize {
        self.quantizer.record_bytes(&self.spec)
    }

    pub(crate) fn centroid(&self, partition: usize) -> &[f32] {
        &self.stored.centroids[partition * self.spec.dimensions..][..self.spec.dimensions]
    }
}

fn rotation_signs(dimensions: usize) -> Vec<u8> {
    let mut random = SmallRng::seed_from_u64(SEED);
    (0..Rotation::sign_bytes(dimensions))
        .map(|_| random.random())
        .collect()
}

/// Leaves the vectors that have distances, as they are compared and in random order. Returns how many.
pub(crate) fn prepare_sample(sample: &mut Vec<f32>, metric: Metric, dimensions: usize) -> usize {
    let mut random = SmallRng::seed_from_u64(SEED);
    let (mut kept, mut prepared) = (0, Vec::new());
    for row in 0..sample.len() / dimensions {
        give_way();
        prepared.clear();
        if metric.prepare(&sample[row * dimensions..][..dimensions], &mut prepared) {
            let place = random.random_range(0..=kept) * dimensions;
            sample.copy_within(place..place + dimensions, kept * dimensions);
            sample[place..place + dimensions].copy_from_slice(&prepared);
            kept += 1;
        }
    }
    sample.truncate(kept * dimensions);
    kept
}
