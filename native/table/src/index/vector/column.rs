use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::buffer::ScalarBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float32Type};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use tarn_runtime::{Error, Result, give_way, type_name};
use tarn_vector::Vectors;

use crate::schema::{Column, Projection, TableSchema};
use crate::snapshot::{BaseScan, Purpose, RowLocation, Snapshot};

const GATHER_BYTES: usize = 2 << 20;
const GATHERS_AT_ONCE: usize = 4;

/// A column of fixed-size lists of floats.
#[derive(Clone)]
pub struct VectorColumn {
    pub column: Arc<Column>,
    pub dimensions: usize,
}

impl VectorColumn {
    pub fn named(schema: &TableSchema, name: &str) -> Result<Self> {
        let column = schema.column(name)?.clone();
        match column.field.data_type() {
            DataType::FixedSizeList(item, size) if item.data_type().is_floating() => Ok(Self {
                dimensions: *size as usize,
                column,
            }),
            other => Err(Error::invalid(format_args!(
                "column {name:?} is {}, but vectors are fixed-size lists of floats; an import can give it that type",
                type_name(other)
            ))),
        }
    }

    pub fn with_id(schema: &TableSchema, field_id: u32) -> Result<Self> {
        let column = schema
            .column_with_id(field_id)
            .ok_or_else(|| Error::invalid("the indexed column is gone"))?;
        Self::named(schema, column.field.name())
    }

    pub fn alone(&self) -> Projection {
        Projection::of(vec![self.column.clone()])
    }

    /// One vector after another, from a batch of this column alone. A null becomes NaN, which has no
    /// distance to anything.
    pub fn floats(&self, batch: &RecordBatch) -> Result<ScalarBuffer<f32>> {
        let vectors = batch.column(0).as_fixed_size_list();
        let numbers = cast(vectors.values(), &DataType::Float32).map_err(Error::internal)?;
        let numbers = numbers.as_primitive::<Float32Type>();
        if vectors.null_count() + numbers.null_count() == 0 {
            return Ok(numbers.values().clone());
        }
        let valid = |(at, number): (usize, Option<f32>)| {
            number.filter(|_| vectors.is_valid(at / self.dimensions))
        };
        Ok(numbers
            .iter()
            .enumerate()
            .map(|entry| valid(entry).unwrap_or(f32::NAN))
            .collect())
    }

    /// How many live rows have these ids, and their vectors.
    pub async fn scan(
        &self,
        snapshot: &Snapshot,
        row_ids: Range<u64>,
    ) -> Result<(u64, BoxStream<'_, Result<Vectors>>)> {
        let rows = snapshot.live_rows_in(row_ids.clone()).await?;
        let windows = BaseScan {
            row_ids,
            ..snapshot.scan_base(self.alone())
        }
        .windows();
        let vectors = windows
            .map(|window| window.and_then(|window| self.vectors(window.row_ids(), &window.rows)));
        Ok((rows, vectors.boxed()))
    }

    /// The vectors of these rows, a few megabytes at a time.
    pub fn gather<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        row_ids: Vec<u64>,
        purpose: Purpose,
    ) -> BoxStream<'a, Result<Vectors>> {
        let read = move |row_ids: Vec<u64>| async move {
            let locations = RowLocation::all_in_base(&row_ids);
            self.vectors(
                row_ids,
                &snapshot
                    .read_rows(&locations, &self.alone(), purpose)
                    .await?,
            )
        };
        let rows_at_once = GATHER_BYTES.div_ceil(size_of::<f32>() * self.dimensions);
        stream::iter(row_ids)
            .chunks(rows_at_once)
            .map(read)
            .buffered(GATHERS_AT_ONCE)
            .boxed()
    }

    /// The vectors of `count` rows, drawn with a fixed seed so that equal tables give equal indexes.
    pub async fn sample(&self, snapshot: &Snapshot, count: usize) -> Result<Vec<f32>> {
        let drawn = rand::seq::index::sample(
            &mut SmallRng::seed_from_u64(0),
            snapshot.content().rows as usize,
            count,
        );
        let mut positions: Vec<u64> = drawn.into_iter().map(|position| position as u64).collect();
        positions.sort_unstable();
        let mut batches = self.gather(
            snapshot,
            snapshot.row_ids_at(&positions).await?,
            Purpose::Bulk,
        );
        let mut sample = Vec::with_capacity(count * self.dimensions);
        while let Some(vectors) = batches.try_next().await? {
            give_way();
            sample.extend_from_slice((*vectors.values).as_ref());
        }
        Ok(sample)
    }

    fn vectors(&self, row_ids: Vec<u64>, batch: &RecordBatch) -> Result<Vectors> {
        Ok(Vectors {
            row_ids,
            values: Box::new(self.floats(batch)?),
        })
    }
}
