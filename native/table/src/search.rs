//! Finds the nearest rows of a view: indexed ones through the index, and the rest by measuring each.

use std::sync::Arc;

use arrow::array::{Float32Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use futures::TryStreamExt;
use tarn_runtime::{Error, ErrorKind, Result};
use tarn_vector::{Metric, Nearest, Neighbour, Query, Segment};

use crate::format::{FileKind, Index};
use crate::index::{IVF_RQ, VectorColumn};
use crate::rows::Place;
use crate::version::Version;
use crate::wal::{PendingRows, View};
use crate::{ReadOptions, Source, Table};

const DISTANCE_COLUMN: &str = "_distance";
const DEFAULT_PROBES: usize = 20;
const MAX_CANDIDATES: usize = 1 << 20;
/// Pending rows have no ids, so within one search they count from here.
const FIRST_PENDING_ID: u64 = 1 << 63;

pub struct Search {
    pub column: String,
    pub query: Vec<f32>,
    pub limit: usize,
    pub probes: Option<usize>,
    /// Takes this many times `limit` rows from the index, and measures them exactly.
    pub refine: Option<usize>,
    /// Defaults to the index's, or else to L2.
    pub metric: Option<Metric>,
    pub read: ReadOptions,
}

/// One search of one view.
struct Searcher<'a> {
    table: &'a Table,
    version: &'a Version,
    column: VectorColumn,
    query: Query,
    nearest: Nearest,
}

impl Table {
    /// The selected columns and `_distance`, nearest first.
    pub async fn search(&self, search: &Search) -> Result<RecordBatch> {
        self.run(async {
            let view = self.view(search.read.source).await?;
            let columns = view.version.schema.project(search.read.columns.as_deref())?;
            let (places, distances) = self.nearest(&view, search).await?;
            let rows =
                self.state.read_rows(&view.version, &places, &columns, self.state.lookup_caching()).await?;
            with_distances(&rows, distances)
        })
        .await
    }

    async fn nearest(&self, view: &View, search: &Search) -> Result<(Vec<Place>, Vec<f32>)> {
        let version = &*view.version;
        let column = VectorColumn::of(version, &search.column)?;
        let index = version.content().indexes.iter().find(|index| index.field_id == column.column.id);
        let query = search.checked_query(&column, index)?;
        let mut searcher =
            Searcher { table: self, version, column, query, nearest: Nearest::new(search.limit) };
        if search.read.source != Source::Wal {
            if let Some(index) = index {
                searcher.search_index(index, search).await?;
            }
            searcher.measure_base_from(index.map_or(0, |index| index.end_row_id)).await?;
        }
        let pending = searcher.measure_pending(view).await?;
        let place = |Neighbour { row_id, distance }| match row_id.checked_sub(FIRST_PENDING_ID) {
            Some(pending_id) => {
                let PendingRows { generation, rows } = &pending[(pending_id >> 32) as usize];
                (
                    Place::Wal { generation: generation.clone(), row: rows[pending_id as u32 as usize] },
                    distance,
                )
            }
            None => (Place::Base { row_id }, distance),
        };
        Ok(searcher.nearest.into_sorted().into_iter().map(place).unzip())
    }
}

impl Search {
    fn checked_query(&self, column: &VectorColumn, index: Option<&Index>) -> Result<Query> {
        if self.query.len() != column.dimensions {
            return Err(ErrorKind::SchemaMismatch.error(format_args!(
                "the query has {} dimensions, but column {:?} has {}",
                self.query.len(),
                self.column,
                column.dimensions
            )));
        }
        if self.limit.saturating_mul(self.refine.unwrap_or(1)) > MAX_CANDIDATES {
            return Err(Error::invalid(format_args!("limit times refine is at most {MAX_CANDIDATES}")));
        }
        let indexed: Option<Metric> = index.map(|index| index.metric.parse()).transpose()?;
        if let Some((asked, indexed)) = self.metric.zip(indexed).filter(|(asked, indexed)| asked != indexed) {
            return Err(Error::invalid(format_args!(
                "the index is for {}, not {}",
                indexed.name(),
                asked.name()
            )));
        }
        Query::new(indexed.or(self.metric).unwrap_or(Metric::L2), &self.query)
    }
}

impl Searcher<'_> {
    async fn search_index(&mut self, index: &Index, search: &Search) -> Result<()> {
        if index.kind != IVF_RQ {
            return Err(ErrorKind::Unsupported
                .error(format_args!("upgrade Tarn to search an index of type {}", index.kind)));
        }
        let state = &self.table.state;
        let mut estimated = Nearest::new(search.limit * search.refine.unwrap_or(1));
        for file in &index.segments {
            let segment =
                Segment::open(FileKind::IndexSegment.object(&state.folder, file.id), file.head).await?;
            segment.search(&self.query, search.probes.unwrap_or(DEFAULT_PROBES), &mut estimated).await?;
        }
        if search.refine.is_none() {
            self.nearest = estimated;
            return Ok(());
        }
        let row_ids: Vec<u64> = estimated.into_sorted().iter().map(|neighbour| neighbour.row_id).collect();
        let places: Vec<Place> = row_ids.iter().map(|&row_id| Place::Base { row_id }).collect();
        let vectors =
            state.read_rows(self.version, &places, &self.column.alone(), state.lookup_caching()).await?;
        self.measure(row_ids, &vectors)
    }

    async fn measure_base_from(&mut self, first_row_id: u64) -> Result<()> {
        let state = &self.table.state;
        if first_row_id < self.version.manifest.next_row_id {
            let fragments = self.version.content().fragments_from(&state.folder, first_row_id).await?;
            let mut windows = state.scan_fragments(&fragments, self.column.alone(), u64::MAX);
            while let Some(window) = windows.try_next().await? {
                self.measure(window.first_row_id.., &window.rows)?;
            }
        }
        Ok(())
    }

    async fn measure_pending(&mut self, view: &View) -> Result<Vec<PendingRows>> {
        let pending = self.table.state.surviving_rows(view).await?;
        let mut batches = PendingRows::stream(pending.clone(), self.column.alone());
        let mut first_id = FIRST_PENDING_ID;
        while let Some(vectors) = batches.try_next().await? {
            self.measure(first_id.., &vectors)?;
            first_id += 1 << 32;
        }
        Ok(pending)
    }

    fn measure(&mut self, row_ids: impl IntoIterator<Item = u64>, vectors: &RecordBatch) -> Result<()> {
        let floats = self.column.floats(vectors.column(0))?;
        for (vector, row_id) in floats.chunks_exact(self.column.dimensions).zip(row_ids) {
            if let Some(distance) = self.query.distance(vector) {
                self.nearest.offer(Neighbour { row_id, distance });
            }
        }
        Ok(())
    }
}

fn with_distances(rows: &RecordBatch, distances: Vec<f32>) -> Result<RecordBatch> {
    if rows.column_by_name(DISTANCE_COLUMN).is_some() {
        return Err(Error::invalid(format_args!(
            "a search adds a column {DISTANCE_COLUMN:?}, so it can't select the table's"
        )));
    }
    let fields =
        [rows.schema_ref().fields(), &[Arc::new(Field::new(DISTANCE_COLUMN, DataType::Float32, false))][..]]
            .concat();
    let arrays = [rows.columns(), &[Arc::new(Float32Array::from(distances))]].concat();
    RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).map_err(Error::internal)
}
