//! Builds a vector index: feeds a column to the vector crate, and commits the segment.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::ScalarBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float32Type};
use futures::{StreamExt, TryStreamExt};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use tarn_runtime::{Error, ErrorKind, Result, unknown_name};
use tarn_vector::{IndexSpec, Metric, Model, Vectors, build_segment};

use crate::Table;
use crate::commit::Commit;
use crate::format::{File, FileKind, Index};
use crate::fragment::Caching;
use crate::scan::Window;
use crate::schema::{Column, Projection};
use crate::scratch::Scratch;
use crate::version::Version;

pub const IVF_RQ: &str = "ivf_rq";
const BUILD_MEMORY_BYTES: usize = 512 << 20;
const SAMPLE_ROWS_AT_ONCE: usize = 1024;

pub struct IndexOptions {
    pub kind: String,
    pub metric: Metric,
    pub partitions: Option<usize>,
    pub bits: Option<u32>,
}

/// A column of fixed-size lists of floats.
#[derive(Clone)]
pub(crate) struct VectorColumn {
    pub column: Arc<Column>,
    pub dimensions: usize,
}

impl VectorColumn {
    pub fn of(version: &Version, name: &str) -> Result<Self> {
        let column = version.schema.column(name)?.clone();
        match column.field.data_type() {
            DataType::FixedSizeList(item, size) if item.data_type().is_floating() => {
                Ok(Self { dimensions: *size as usize, column })
            }
            other => Err(Error::invalid(format_args!(
                "column {name:?} is {other}, but vectors are fixed-size lists of floats"
            ))),
        }
    }

    pub fn alone(&self) -> Projection {
        Projection::of(vec![self.column.clone()])
    }

    /// One vector after another. A null becomes NaN, which has no distance to anything.
    pub fn floats(&self, array: &ArrayRef) -> Result<ScalarBuffer<f32>> {
        let vectors = array.as_fixed_size_list();
        let numbers = cast(vectors.values(), &DataType::Float32).map_err(Error::internal)?;
        let numbers = numbers.as_primitive::<Float32Type>();
        if vectors.null_count() + numbers.null_count() == 0 {
            return Ok(numbers.values().clone());
        }
        let valid =
            |(at, number): (usize, Option<f32>)| number.filter(|_| vectors.is_valid(at / self.dimensions));
        Ok(numbers.iter().enumerate().map(|entry| valid(entry).unwrap_or(f32::NAN)).collect())
    }
}

impl Table {
    /// Indexes all rows, in place of any index that the column has. Returns the new version.
    pub async fn create_index(&self, column: &str, options: &IndexOptions) -> Result<u64> {
        let scratch = Scratch::new(&self.state.folder);
        self.run(scratch.guard(async {
            if options.kind != IVF_RQ {
                return Err(ErrorKind::InvalidInput.error(unknown_name(
                    "index type",
                    &options.kind,
                    [IVF_RQ],
                )));
            }
            let start = self.settled().await?;
            let index =
                self.build_index(&scratch, &start, VectorColumn::of(&start, column)?, options).await?;
            let mut commit = Commit::begin(&self.state, &start, "index").await?;
            loop {
                let mut draft = commit.draft()?;
                draft.content.indexes.retain(|other| other.field_id != index.field_id);
                draft.content.indexes.push(index.clone());
                if let Some(version) = commit.attempt(draft).await? {
                    return Ok(version.number());
                }
            }
        }))
        .await
    }

    async fn build_index(
        &self,
        scratch: &Scratch,
        version: &Version,
        column: VectorColumn,
        options: &IndexOptions,
    ) -> Result<Index> {
        let compute = &self.state.session.compute;
        let spec = IndexSpec::new(
            options.metric,
            column.dimensions,
            version.content().rows(),
            options.partitions,
            options.bits,
        )?;
        let memory = compute.reserve(BUILD_MEMORY_BYTES).await?;
        let sample = self.sample(version, &column, spec.sample_rows(memory.bytes())).await?;
        let model = compute.run(move || Model::train(spec, sample)).await?;
        let partitions = model.partitions() as u32;

        let fragments = version.content().fragments_from(&self.state.folder, 0).await?;
        let to_vectors = |Window { first_row_id, rows }| {
            let row_ids = (first_row_id..).take(rows.num_rows()).collect();
            Ok(Vectors { row_ids, values: Box::new(column.floats(rows.column(0))?) })
        };
        let vectors =
            self.state.scan_fragments(&fragments, column.alone(), u64::MAX).map(|window| to_vectors(window?));
        let (id, object) = scratch.new_file(FileKind::IndexSegment);
        let built = build_segment(compute, &memory, model, vectors.boxed(), object.upload()).await?;
        Ok(Index {
            field_id: column.column.id,
            kind: options.kind.clone(),
            metric: options.metric.name().to_owned(),
            partitions,
            bits: spec.bits(),
            end_row_id: version.manifest.next_row_id,
            rows: built.rows,
            segments: vec![File { id, size_bytes: built.size_bytes, head: built.head }],
        })
    }

    async fn sample(&self, version: &Version, column: &VectorColumn, count: usize) -> Result<Vec<f32>> {
        let rows = version.content().rows() as usize;
        let drawn = rand::seq::index::sample(&mut SmallRng::seed_from_u64(0), rows, count.min(rows));
        let mut positions: Vec<u64> = drawn.into_iter().map(|position| position as u64).collect();
        positions.sort_unstable();
        let places = self.state.places_at(version, &positions).await?;
        let columns = column.alone();
        let reads: Vec<_> = places
            .chunks(SAMPLE_ROWS_AT_ONCE)
            .map(|places| self.state.read_rows(version, places, &columns, Caching::None))
            .collect();
        let mut batches = futures::stream::iter(reads).buffered(4);
        let mut sample = Vec::with_capacity(places.len() * column.dimensions);
        while let Some(batch) = batches.try_next().await? {
            sample.extend_from_slice(&column.floats(batch.column(0))?);
        }
        Ok(sample)
    }
}
