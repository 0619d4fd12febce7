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
use tarn_runtime::{Error, Result, type_name};
use tarn_vector::Vectors;

use crate::rows::{Place, Purpose};
use crate::scan::BaseScan;
use crate::schema::{Column, Projection};
use crate::state::TableState;
use crate::version::Version;

const GATHER_BYTES: usize = 2 << 20;
const GATHERS_AT_ONCE: usize = 4;

/// A column of fixed-size lists of floats.
#[derive(Clone)]
pub struct VectorColumn {
    pub column: Arc<Column>,
    pub dimensions: usize,
}

impl VectorColumn {
    pub fn named(version: &Version, name: &str) -> Result<Self> {
        let column = version.schema.column(name)?.clone();
        match column.field.data_type() {
            DataType::FixedSizeList(item, size) if item.data_type().is_floating() => {
                Ok(Self { dimensions: *size as usize, column })
            }
            other => Err(Error::invalid(format_args!(
                "column {name:?} is {}, but vectors are fixed-size lists of floats; an import can give it that type",
                type_name(other)
            ))),
        }
    }

    pub fn with_id(version: &Version, field_id: u32) -> Result<Self> {
        let column = version.schema.all.columns.iter().find(|column| column.id == field_id);
        Self::named(version, column.ok_or_else(|| Error::invalid("the indexed column is gone"))?.field.name())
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
        let valid =
            |(at, number): (usize, Option<f32>)| number.filter(|_| vectors.is_valid(at / self.dimensions));
        Ok(numbers.iter().enumerate().map(|entry| valid(entry).unwrap_or(f32::NAN)).collect())
    }

    /// How many live rows have these ids, and their vectors.
    pub async fn scan(
        &self,
        state: &Arc<TableState>,
        version: &Arc<Version>,
        row_ids: Range<u64>,
    ) -> Result<(u64, BoxStream<'_, Result<Vectors>>)> {
        let rows = version.live_rows_in(&state.folder, row_ids.clone()).await?;
        let windows = BaseScan { row_ids, ..BaseScan::of(version, self.alone()) }.windows(state);
        let vectors =
            windows.map(|window| window.and_then(|window| self.vectors(window.row_ids(), &window.rows)));
        Ok((rows, vectors.boxed()))
    }

    pub fn gather<'a>(
        &'a self,
        state: &'a TableState,
        version: &'a Version,
        row_ids: Vec<u64>,
        purpose: Purpose,
    ) -> BoxStream<'a, Result<Vectors>> {
        let read = move |row_ids: Vec<u64>| async move {
            let places = Place::all_in_base(&row_ids);
            self.vectors(row_ids, &state.read_rows(version, &places, &self.alone(), purpose).await?)
        };
        let rows_at_once = GATHER_BYTES.div_ceil(size_of::<f32>() * self.dimensions);
        stream::iter(row_ids).chunks(rows_at_once).map(read).buffered(GATHERS_AT_ONCE).boxed()
    }

    pub async fn sample(&self, state: &TableState, version: &Version, count: usize) -> Result<Vec<f32>> {
        let drawn =
            rand::seq::index::sample(&mut SmallRng::seed_from_u64(0), version.content().rows as usize, count);
        let mut positions: Vec<u64> = drawn.into_iter().map(|position| position as u64).collect();
        positions.sort_unstable();
        let mut batches =
            self.gather(state, version, state.row_ids_at(version, &positions).await?, Purpose::Bulk);
        let mut sample = Vec::with_capacity(count * self.dimensions);
        while let Some(vectors) = batches.try_next().await? {
            sample.extend_from_slice((*vectors.values).as_ref());
        }
        Ok(sample)
    }

    fn vectors(&self, row_ids: Vec<u64>, batch: &RecordBatch) -> Result<Vectors> {
        Ok(Vectors { row_ids, values: Box::new(self.floats(batch)?) })
    }
}
