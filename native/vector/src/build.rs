//! Trains, and builds a segment as a stream: assign and quantize, shuffle, build partitions, and write
//! them in order. Each stage reserves its memory only once the one before has given its own back.

use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use prost::Message;
use tarn_runtime::{Result, blocking};
use tarn_store::{Extent, Upload};

use crate::encode::Encoder;
use crate::format::SegmentHead;
use crate::partition::Partition;
use crate::schedule::Window;
use crate::shuffle::{Records, ShuffleReader, ShuffleWriter};
use crate::{IndexSpec, Model, Progress, Scheduler, Stage, Vectors};

const MAX_SAMPLE_BYTES: usize = 512 << 20;
const MAX_GROUP_BYTES: usize = 32 << 20;
const MAX_WINDOW_BYTES: usize = 128 << 20;
/// For batches on their way in from the table, or out to the store.
const TRANSIT_BYTES: usize = 48 << 20;
/// One batch is encoded while the one before it is spilled.
const BATCHES_IN_FLIGHT: usize = 2;

/// One build.
pub struct Builder {
    pub scheduler: Scheduler,
    pub progress: Arc<Progress>,
}

pub struct BuiltSegment {
    pub head: Extent,
    pub size_bytes: u64,
    pub rows: u64,
}

pub(crate) enum Input {
    Vectors(Vectors),
    /// From a segment whose model gives the same records.
    Records(Records),
}

impl Builder {
    /// `sample` draws up to so many of the `rows` at random. Gives `None` if that has no vector to learn from.
    pub async fn train<Sample: Future<Output = Result<Vec<f32>>>>(
        &self,
        spec: IndexSpec,
        centroids: Option<Vec<f32>>,
        rows: u64,
        sample: impl FnOnce(usize) -> Sample,
    ) -> Result<Option<Model>> {
        let compute = &self.scheduler.compute;
        let vector_bytes = size_of::<f32>() * spec.dimensions;
        let affordable = (MAX_SAMPLE_BYTES.min(compute.budget_bytes() / 4 * 3) / vector_bytes)
            .max(spec.partitions);
        let count = Model::sample_rows(&spec, centroids.is_some())
            .min(affordable)
            .min(rows as usize);
        let memory = compute
            .reserve((count + 3 * spec.partitions) * vector_bytes + TRANSIT_BYTES)
            .await?;
        self.progress.begin(Stage::Training, 1);
        let (sample, progress) = (sample(count).await?, self.progress.clone());
        compute
            .run(move || Model::train(spec, sample, centroids, &progress).inspect(|_| drop(memory)))
            .await
    }

    /// `rows` is about how many there are.
    pub async fn build(
        &self,
        model: Arc<Model>,
        rows: u64,
        vectors: BoxStream<'_, Result<Vectors>>,
        upload: Upload,
    ) -> Result<BuiltSegment> {
        let shuffled = self
            .shuffle(&model, rows, vectors.map_ok(Input::Vectors).boxed())
            .await?;
        self.write(model, shuffled, upload).await
    }

    pub(crate) async fn shuffle(
        &self,
        model: &Arc<Model>,
        rows: u64,
        inputs: BoxStream<'_, Result<Input>>,
    ) -> Result<Arc<ShuffleReader>> {
        let (compute, record_bytes) = (&self.scheduler.compute, model.record_bytes());
        let group_bytes = MAX_GROUP_BYTES
            .min(compute.budget_bytes() / 8)
            .min(rows as usize * record_bytes);
        // A group is held twice while it is sorted, and the centroids in three more forms.
        let _memory = compute
            .reserve(
                2 * group_bytes
                    + 3 * size_of_val(model.stored.centroids.as_slice())
                    + TRANSIT_BYTES,
            )
            .await?;
        self.progress.begin(Stage::Encoding, rows);
        let mut writer = ShuffleWriter::new(
            compute.spill_dir(),
            model.spec.partitions,
            record_bytes,
            group_bytes,
        )?;
        let model = model.clone();
        let encoder = Arc::new(compute.run(|| Ok(Encoder::new(model))).await?);
        let encode = |input| {
            let encoder = encoder.clone();
            compute.run(move || match input {
                Input::Vectors(vectors) => Ok(encoder.encode(vectors)),
                Input::Records(records) => Ok(vec![records]),
            })
        };
        let mut encoded = inputs
            .map_ok(encode)
            .try_buffered(BATCHES_IN_FLIGHT)
            .boxed();
        while let Some(chunks) = encoded.try_next().await? {
            self.progress
                .advance(chunks.iter().map(|chunk| chunk.partitions.len()).sum())?;
            writer = blocking(move || {
                chunks
                    .into_iter()
                    .try_for_each(|chunk| writer.push(chunk))
                    .map(|()| writer)
            })
            .await?;
        }
        blocking(|| writer.finish().map(Arc::new)).await
    }

    pub(crate) async fn write(
        &self,
        model: Arc<Model>,
        shuffled: Arc<ShuffleReader>,
        mut upload: Upload,
    ) -> Result<BuiltSegment> {
        let record_bytes = model.record_bytes();
        let partition_rows: Vec<u32> = shuffled
            .partition_bytes()
            .iter()
            .map(|bytes| (bytes / record_bytes) as u32)
            .collect();
        let rows = partition_rows.iter().copied().map(u64::from).sum();
        let row_bytes = Partition::build_bytes_per_row(&model);
        let window_rows =
            MAX_WINDOW_BYTES.min(self.scheduler.compute.budget_bytes() / 4) / row_bytes;
        let window = |partitions: std::ops::Range<usize>| {
            let (shuffled, rows) = (
                shuffled.clone(),
                partition_rows[partitions.clone()].iter().sum::<u32>() as usize,
            );
            Window {
                memory_bytes: rows * row_bytes + Upload::MEMORY_BYTES,
                read: blocking(move || {
                    Ok(partitions.clone().zip(shuffled.read(partitions)?).collect())
                })
                .boxed(),
            }
        };
        let windows = shuffled
            .windows(window_rows * record_bytes)
            .into_iter()
            .map(window)
            .collect();

        self.progress.begin(Stage::Writing, rows);
        let (building, progress) = (model.clone(), self.progress.clone());
        let mut built = self.scheduler.run(windows, move |(number, records)| {
            Partition::build(&building, number, records, &progress)
        });
        let mut partitions = Vec::new();
        while let Some(mut entry) = built.try_next().await? {
            self.progress
                .advance(partition_rows[partitions.len()] as usize)?;
            partitions.push(
                upload
                    .write(std::mem::take(&mut entry.output).into())
                    .await?,
            );
        }
        let head = SegmentHead {
            model: model.stored.clone(),
            partitions,
            partition_rows,
        };
        let head = upload.write(head.encode_to_vec().into()).await?;
        Ok(BuiltSegment {
            head,
            size_bytes: upload.finish().await?,
            rows,
        })
    }
}
