//! Builds a segment as a stream: assign and quantize on all cores, shuffle, and write in order.

use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use prost::Message;
use rayon::prelude::*;
use tarn_runtime::{Compute, Reservation, Result, blocking};
use tarn_store::{Extent, Upload};

use crate::format::SegmentHead;
use crate::kernels::{Panels, kernels};
use crate::kmeans::CHUNK_VECTORS;
use crate::rabitq::{Encoder, Expansion};
use crate::shuffle::{Records, ShuffleReader, ShuffleWriter};
use crate::{Metric, Model};

const MAX_GROUP_BYTES: usize = 64 << 20;
const MAX_WINDOW_BYTES: usize = 128 << 20;
/// One batch is encoded on all cores while the one before it is spilled.
const BATCHES_IN_FLIGHT: usize = 2;

/// Rows to index. A vector that has no distances is left out.
pub struct Vectors {
    pub row_ids: Vec<u64>,
    pub values: Box<dyn AsRef<[f32]> + Send + Sync>,
}

pub struct BuiltSegment {
    pub head: Extent,
    pub size_bytes: u64,
    pub rows: u64,
}

pub async fn build_segment(
    compute: &Compute,
    memory: &Reservation,
    model: Model,
    vectors: BoxStream<'_, Result<Vectors>>,
    mut upload: Upload,
) -> Result<BuiltSegment> {
    // A group and a window are each held twice while they are sorted; the rest is for batches in flight.
    let share_bytes = memory.bytes() / 4;
    let (head, record_bytes) = (model.to_head(), model.record_bytes());
    let shuffled = Arc::new(shuffle(compute, model, vectors, share_bytes.min(MAX_GROUP_BYTES)).await?);

    let mut partitions = Vec::new();
    for window in shuffled.windows(share_bytes.min(MAX_WINDOW_BYTES)) {
        let shuffled = shuffled.clone();
        for records in blocking(move || shuffled.read(window)).await? {
            partitions.push(upload.write(records.into()).await?);
        }
    }
    let rows = partitions.iter().map(|extent| extent.length).sum::<u64>() / record_bytes as u64;
    let head = upload.write(SegmentHead { partitions, ..head }.encode_to_vec().into()).await?;
    Ok(BuiltSegment { head, size_bytes: upload.finish().await?, rows })
}

async fn shuffle(
    compute: &Compute,
    model: Model,
    vectors: BoxStream<'_, Result<Vectors>>,
    group_bytes: usize,
) -> Result<ShuffleReader> {
    let mut writer =
        ShuffleWriter::new(compute.spill_dir(), model.partitions(), model.record_bytes(), group_bytes)?;
    let quantizer = Arc::new(compute.run(|| Ok(Quantizer::new(model))).await?);
    let encode = |vectors: Vectors| {
        let quantizer = quantizer.clone();
        compute.run(move || Ok(quantizer.encode(&vectors)))
    };
    let mut encoded = vectors.map_ok(encode).try_buffered(BATCHES_IN_FLIGHT).boxed();
    while let Some(chunks) = encoded.try_next().await? {
        writer =
            blocking(move || chunks.into_iter().try_for_each(|chunk| writer.push(chunk)).map(|()| writer))
                .await?;
    }
    blocking(|| writer.finish()).await
}

/// A model, with its centroids in the forms that encoding needs.
struct Quantizer {
    model: Model,
    panels: Panels,
    rotated_centroids: Vec<Vec<f32>>,
}

impl Quantizer {
    fn new(model: Model) -> Self {
        let rotate = |partition| {
            let mut rotated = Vec::new();
            model.rotation.apply(model.centroid(partition), &model.origin, &mut rotated);
            rotated
        };
        let rotated_centroids = (0..model.partitions()).into_par_iter().map(rotate).collect();
        Self { panels: kernels().pack(&model.centroids, model.spec.dimensions), rotated_centroids, model }
    }

    fn encode(&self, vectors: &Vectors) -> Vec<Records> {
        let values = (*vectors.values).as_ref().par_chunks(CHUNK_VECTORS * self.model.spec.dimensions);
        let chunks = vectors.row_ids.par_chunks(CHUNK_VECTORS).zip(values);
        chunks.map(|(row_ids, values)| self.encode_chunk(row_ids, values)).collect()
    }

    fn encode_chunk(&self, row_ids: &[u64], values: &[f32]) -> Records {
        let spec = self.model.spec;
        let mut prepared = Vec::with_capacity(values.len());
        let rows = row_ids.iter().zip(values.chunks_exact(spec.dimensions));
        let usable = rows.filter(|(_, vector)| spec.metric.prepare(vector, &mut prepared));
        let row_ids: Vec<u64> = usable.map(|(row_id, _)| *row_id).collect();
        let partitions = kernels().assign(&self.panels, &prepared);

        let mut encoder = Encoder::new(spec.dimensions, spec.bits);
        let mut bytes = Vec::with_capacity(row_ids.len() * self.model.record_bytes());
        let mut residual = Vec::new();
        for ((row_id, vector), &partition) in
            row_ids.into_iter().zip(prepared.chunks_exact(spec.dimensions)).zip(&partitions)
        {
            let centroid = self.model.centroid(partition as usize);
            self.model.rotation.apply(vector, centroid, &mut residual);
            let expansion = match spec.metric {
                Metric::L2 => Expansion { constant: kernels().dot(&residual, &residual), weight: -2.0 },
                // Between unit vectors, the cosine distance is half the squared Euclidean one.
                Metric::Cosine => {
                    Expansion { constant: kernels().dot(&residual, &residual) / 2.0, weight: -1.0 }
                }
                Metric::Dot => {
                    let constant = kernels().dot(centroid, centroid) - kernels().dot(centroid, vector);
                    Expansion { constant, weight: -1.0 }
                }
            };
            encoder.encode(
                row_id,
                &residual,
                &self.rotated_centroids[partition as usize],
                expansion,
                &mut bytes,
            );
        }
        Records { partitions, bytes }
    }
}
