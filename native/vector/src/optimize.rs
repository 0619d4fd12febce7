//! Makes one segment of old segments and new rows, without training again.
//!
//! A record depends on nothing but its own centroid, so most are only moved. A partition that has grown
//! too large is split by k-means on its own vectors, and one that is too small loses its centroid. Only
//! the rows of those are read from the table again.

use std::future::ready;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{Result, blocking};
use tarn_store::Upload;

use crate::build::Input;
use crate::format::StoredModel;
use crate::model::prepare_sample;
use crate::quantizer::row_id;
use crate::segment::RUN_BYTES;
use crate::shuffle::{Records, ShuffleReader, runs};
use crate::{Allowed, Builder, BuiltSegment, Model, Segment, Vectors, kmeans};

/// A partition is split above this many times the target, and joined below this many times less.
const SPLIT_ABOVE: usize = 4;
const JOIN_BELOW: usize = 16;
/// No split aims at smaller pieces, so the partitions of a small table stay as they were asked for.
const MIN_PIECE_ROWS: usize = 32;
const SPLIT_SAMPLES_PER_PIECE: usize = 64;

/// Reads the vectors of rows.
pub type VectorSource<'a> = &'a (dyn Fn(Vec<u64>) -> BoxStream<'a, Result<Vectors>> + Sync);

/// All records under the old model.
struct Parts<'a> {
    model: &'a Arc<Model>,
    segments: &'a [Segment],
    is_live: Option<Allowed<'a>>,
    added: Arc<ShuffleReader>,
}

impl Builder {
    /// `segments` share one model, and are not empty. They come with a test of which rows to keep, unless all
    /// are to be. `target_rows` is the size that partitions should have. Gives the segment, and how many partitions it has.
    pub async fn optimize<'a>(
        &self,
        (segments, is_live): (&'a [Segment], Option<Allowed<'a>>),
        (added_rows, added): (u64, BoxStream<'_, Result<Vectors>>),
        target_rows: usize,
        source: VectorSource<'a>,
        upload: Upload,
    ) -> Result<(BuiltSegment, usize)> {
        let model = segments[0].model();
        let parts = Parts {
            model,
            segments,
            is_live,
            added: self
                .shuffle(model, added_rows, added.map_ok(Input::Vectors).boxed())
                .await?,
        };
        let sizes: Vec<usize> = (0..model.spec.partitions)
            .map(|partition| parts.rows(partition))
            .collect();
        let mut live_sizes = sizes.clone();
        if let Some(is_live) = is_live {
            for segment in segments {
                segment
                    .for_each_row(|partition, row_id| {
                        live_sizes[partition] -= usize::from(!is_live(row_id))
                    })
                    .await?;
            }
        }
        let (new_model, new_numbers) = self
            .rebalance(&parts, &live_sizes, target_rows, source)
            .await?;

        let (parts, new_numbers, record_bytes) = (&parts, &new_numbers, model.record_bytes());
        let pass_on = move |(partition, records): (usize, Vec<u8>)| match new_numbers[partition] {
            Some(number) => {
                let records = Records {
                    partitions: vec![number; records.len() / record_bytes],
                    bytes: records,
                };
                stream::once(ready(Ok(Input::Records(records)))).boxed()
            }
            None => source(parts.row_ids(&records))
                .map_ok(Input::Vectors)
                .boxed(),
        };
        let read = move |run: Range<usize>| async move {
            parts
                .read(run.clone())
                .await
                .map(|records| stream::iter(run.zip(records)).flat_map(pass_on))
        };
        let inputs = stream::iter(runs(&sizes, RUN_BYTES / record_bytes))
            .then(read)
            .try_flatten();
        let shuffled = self
            .shuffle(
                &new_model,
                live_sizes.iter().sum::<usize>() as u64,
                inputs.boxed(),
            )
            .await?;
        let partitions = new_model.spec.partitions;
        Ok((self.write(new_model, shuffled, upload).await?, partitions))
    }

    /// The new model, and each old partition's number in it if it stays.
    async fn rebalance(
        &self,
        parts: &Parts<'_>,
        sizes: &[usize],
        target_rows: usize,
        source: VectorSource<'_>,
    ) -> Result<(Arc<Model>, Vec<Option<u32>>)> {
        let (model, piece_rows) = (parts.model, target_rows.max(MIN_PIECE_ROWS));
        let least_rows = (target_rows / JOIN_BELOW).min(sizes.iter().copied().max().unwrap_or(0));
        let (mut centroids, mut new_numbers) = (Vec::new(), vec![None; sizes.len()]);
        for (partition, &rows) in sizes.iter().enumerate() {
            if rows > SPLIT_ABOVE * piece_rows {
                centroids.extend(
                    self.split(parts, partition, rows / piece_rows, source)
                        .await?,
                );
            } else if rows >= least_rows {
                new_numbers[partition] = Some((centroids.len() / model.spec.dimensions) as u32);
                centroids.extend_from_slice(model.centroid(partition));
            }
        }
        Ok((
            Arc::new(Model::load(StoredModel {
                centroids,
                ..model.stored.clone()
            })?),
            new_numbers,
        ))
    }

    async fn split(
        &self,
        parts: &Parts<'_>,
        partition: usize,
        pieces: usize,
        source: VectorSource<'_>,
    ) -> Result<Vec<f32>> {
        let (compute, spec) = (&self.scheduler.compute, parts.model.spec);
        let sample_rows = pieces * SPLIT_SAMPLES_PER_PIECE;
        let record_bytes = parts.rows(partition) * parts.model.record_bytes();
        let memory = compute
            .reserve(2 * (sample_rows * size_of::<f32>() * spec.dimensions + record_bytes))
            .await?;
        let row_ids = parts.row_ids(&parts.read(partition..partition + 1).await?.concat());
        let drawn = row_ids
            .iter()
            .copied()
            .step_by(row_ids.len().div_ceil(sample_rows))
            .collect();
        let mut sample = source(drawn)
            .map_ok(|vectors| (*vectors.values).as_ref().to_vec())
            .try_concat()
            .await?;
        let progress = self.progress.clone();
        compute
            .run(move || {
                let rows = prepare_sample(&mut sample, spec.metric, spec.dimensions);
                let centroids =
                    kmeans::centroids(&sample, spec.dimensions, pieces.min(rows), || {
                        progress.advance(0)
                    })?;
                drop(memory);
                // Copies of one vector can't be split, and must not add centroids with each optimization.
                let mut distinct: Vec<&[f32]> = centroids.chunks_exact(spec.dimensions).collect();
                distinct.dedup();
                Ok(distinct.concat())
            })
            .await
    }
}

impl Parts<'_> {
    fn rows(&self, partition: usize) -> usize {
        let added = self.added.partition_bytes()[partition] / self.model.record_bytes();
        added
            + self
                .segments
                .iter()
                .map(|segment| segment.rows(partition))
                .sum::<usize>()
    }

    fn row_ids(&self, records: &[u8]) -> Vec<u64> {
        records
            .chunks_exact(self.model.record_bytes())
            .map(row_id)
            .collect()
    }

    async fn read(&self, partitions: Range<usize>) -> Result<Vec<Vec<u8>>> {
        let numbers: Vec<usize> = partitions.clone().collect();
        let mut all = vec![Vec::new(); numbers.len()];
        let mut add = |parts: Vec<Bytes>| {
            for (all, part) in all.iter_mut().zip(parts) {
                let records = part.chunks_exact(self.model.record_bytes());
                let live = records
                    .filter(|record| self.is_live.is_none_or(|is_live| is_live(row_id(record))));
                live.for_each(|record| all.extend_from_slice(record));
            }
        };
        for segment in self.segments {
            add(segment.records(&numbers).await?);
        }
        let added = self.added.clone();
        add(blocking(move || added.read(partitions))
            .await?
            .into_iter()
            .map(Bytes::from)
            .collect());
        Ok(all)
    }
}
