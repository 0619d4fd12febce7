//! Finds the nearest rows of a view: indexed ones through the index, and the rest by measuring each.

use std::sync::Arc;

use arrow::array::{Float32Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use futures::future::{join, try_join};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tarn_runtime::{Error, ErrorKind, Latency, Result};
use tarn_vector::{Allowed, Effort, IndexSearch, Metric, Nearest, Neighbour, Query};

use crate::filter::{Filter, Sql};
use crate::format::Index;
use crate::fragment::Caching;
use crate::index::VectorColumn;
use crate::row_set::RowSet;
use crate::rows::{Place, Purpose};
use crate::scan::BaseScan;
use crate::schema::Projection;
use crate::state::TableState;
use crate::version::Version;
use crate::wal::{PendingRows, View};
use crate::{ReadOptions, Source, Table};

const DISTANCE_COLUMN: &str = "_distance";
const MAX_CANDIDATES: usize = 1 << 22;
/// A filter that passes no more indexed rows than this has them measured exactly.
const FEW_ROWS: u64 = 256;
const QUERIES_AT_ONCE: usize = 16;
/// Pending rows have no ids, so within one search they count from here.
const FIRST_PENDING_ID: u64 = 1 << 63;

pub struct Search {
    pub column: String,
    pub queries: Vec<Vec<f32>>,
    pub limit: usize,
    pub effort: Effort,
    /// Takes this many times `limit` rows from the index, and measures them exactly.
    pub refine: Option<usize>,
    /// Leaves the index aside.
    pub is_exact: bool,
    /// Defaults to the column's.
    pub metric: Option<Metric>,
    pub filter: Option<Sql>,
    pub read: ReadOptions,
}

pub struct Neighbours {
    /// The selected columns and `_distance`: for one query after another, nearest first.
    pub rows: RecordBatch,
    /// How many rows each query has.
    pub counts: Vec<usize>,
}

/// One search of one version.
struct Searcher<'a> {
    state: &'a Arc<TableState>,
    search: &'a Search,
    version: Arc<Version>,
    column: VectorColumn,
    index: Option<Index>,
    filter: Option<Filter>,
    queries: Vec<Query>,
    /// One for each query.
    nearest: Vec<Nearest>,
}

impl Table {
    pub async fn search(&self, search: &Search) -> Result<Neighbours> {
        let _timer = self.state.session.metrics.time(Latency::Search);
        let search_index = |version| async move {
            let mut searcher = Searcher::new(&self.state, search, version)?;
            searcher.search_index().await.map(|()| searcher)
        };
        self.run(async {
            // Taking a remote view is two trips, and so is reading an index. The known version nearly always
            // has the view's index, so both happen at once.
            let is_worth_guessing = self.state.folder.is_remote() && search.filter.is_none();
            let guess =
                async { if is_worth_guessing { search_index(self.known()).await.ok() } else { None } };
            let (view, guess) = join(self.view(search.read.source), guess).await;
            let guess = &Mutex::new(guess);
            let finish = |view: Arc<View>| async move {
                let guess = guess.lock().take().filter(|guess| guess.has_searched_index_of(&view.version));
                let mut searcher = match guess {
                    Some(guess) => Searcher { version: view.version.clone(), ..guess },
                    None => search_index(view.version.clone()).await?,
                };
                let columns = view.version.schema.project(search.read.columns.as_deref())?;
                searcher.measure_unindexed().await?;
                let pending = searcher.measure_pending(&view).await?;
                searcher.fetch(&pending, &columns).await
            };
            self.read_from(view?, search.read.source, finish).await
        })
        .await
    }
}

impl<'a> Searcher<'a> {
    fn new(state: &'a Arc<TableState>, search: &'a Search, version: Arc<Version>) -> Result<Self> {
        if search.limit.saturating_mul(search.refine.unwrap_or(1)).saturating_mul(search.queries.len())
            > MAX_CANDIDATES
        {
            return Err(Error::invalid(format_args!(
                "limit times refine times queries is at most {MAX_CANDIDATES}"
            )));
        }
        let column = VectorColumn::named(&version, &search.column)?;
        let index = version.content().index(column.column.id);
        let indexed: Option<Metric> = index.map(|index| index.metric.parse()).transpose()?;
        if let Some((asked, indexed)) =
            search.metric.zip(indexed).filter(|(asked, indexed)| asked != indexed && !search.is_exact)
        {
            return Err(Error::invalid(format_args!(
                "the index is for {}, not {}",
                indexed.name(),
                asked.name()
            )));
        }
        let metric = search.metric.map_or_else(|| version.content().metric(column.column.id), Ok)?;
        let query = |vector: &Vec<f32>| match vector.len() {
            length if length == column.dimensions => Query::new(metric, vector),
            length => Err(ErrorKind::SchemaMismatch.error(format_args!(
                "the query has {length} dimensions, but column {:?} has {}",
                search.column, column.dimensions
            ))),
        };
        Ok(Self {
            queries: search.queries.iter().map(query).collect::<Result<_>>()?,
            nearest: search.queries.iter().map(|_| Nearest::new(search.limit)).collect(),
            index: index.filter(|_| !search.is_exact && search.read.source != Source::Wal).cloned(),
            filter: version.filter(search.filter.as_ref())?,
            state,
            search,
            version,
            column,
        })
    }

    fn has_searched_index_of(&self, version: &Version) -> bool {
        let (own, other) = (self.version.content(), version.content());
        Arc::ptr_eq(&self.version.schema, &version.schema)
            && own.indexes == other.indexes
            && own.vector_settings == other.vector_settings
            && own.deletions == other.deletions
    }

    async fn search_index(&mut self) -> Result<()> {
        let Some(index) = &self.index else { return Ok(()) };
        let passing = self.passing_rows(index.end_row_id).await?;
        if let Some(few) = passing.as_ref().filter(|passing| passing.0.len() <= FEW_ROWS) {
            let row_ids: Vec<u64> = few.0.iter().collect();
            return self.measure(&row_ids, &self.vectors(&row_ids).await?);
        }
        let (segments, deleted) =
            &try_join(self.state.open_segments(index), self.version.deleted(&self.state.folder)).await?;
        let is_allowed = |row_id| {
            passing.as_ref().map_or_else(|| !deleted.contains(row_id), |passing| passing.0.contains(row_id))
        };
        let allowed_rows = match (&passing, index.stale_rows(deleted)) {
            (Some(passing), _) => Some(passing.0.len()),
            (None, 0) => None,
            (None, stale_rows) => Some(index.rows.saturating_sub(stale_rows).max(1)),
        };
        let allowed =
            allowed_rows.map(|rows| (&is_allowed as Allowed, rows as f64 / index.rows.max(1) as f64));
        let (&Search { limit, refine, effort, .. }, this) = (self.search, &*self);
        let source = |row_ids| this.column.gather(this.state, &this.version, row_ids, Purpose::Lookup);
        let search = IndexSearch { segments, limit, refine, effort, allowed, source: &source };
        let nearest = stream::iter(0..this.queries.len())
            .map(|number| search.run(&this.queries[number]))
            .buffered(QUERIES_AT_ONCE)
            .try_collect()
            .await?;
        self.nearest = nearest;
        Ok(())
    }

    /// The rows below `end_row_id` that pass the filter, if there is one.
    async fn passing_rows(&self, end_row_id: u64) -> Result<Option<RowSet>> {
        let Some(filter) = self.filter.clone() else { return Ok(None) };
        let scan = BaseScan {
            filter: Some(filter),
            row_ids: 0..end_row_id,
            caching: Caching::Spans,
            ..BaseScan::of(&self.version, Projection::none())
        };
        scan.row_set(self.state).await.map(Some)
    }

    async fn vectors(&self, row_ids: &[u64]) -> Result<RecordBatch> {
        let places = Place::all_in_base(row_ids);
        self.state.read_rows(&self.version, &places, &self.column.alone(), Purpose::Lookup).await
    }

    async fn measure_unindexed(&mut self) -> Result<()> {
        let first_row_id = self.index.as_ref().map_or(0, |index| index.end_row_id);
        if self.search.read.source != Source::Wal && first_row_id < self.version.manifest.next_row_id {
            let all =
                BaseScan { caching: Caching::Spans, ..BaseScan::of(&self.version, self.column.alone()) };
            let mut windows =
                BaseScan { filter: self.filter.clone(), row_ids: first_row_id..u64::MAX, ..all }
                    .windows(self.state);
            while let Some(window) = windows.try_next().await? {
                self.measure(&window.row_ids(), &window.rows)?;
            }
        }
        Ok(())
    }

    async fn measure_pending(&mut self, view: &View) -> Result<Vec<PendingRows>> {
        let pending =
            PendingRows::filtered(self.state.surviving_rows(view).await?.rows, self.filter.as_ref()).await?;
        let mut batches = PendingRows::stream(pending.clone(), self.column.alone());
        let mut first_id = FIRST_PENDING_ID;
        while let Some(vectors) = batches.try_next().await? {
            self.measure(&(first_id..).take(vectors.num_rows()).collect::<Vec<_>>(), &vectors)?;
            first_id += 1 << 32;
        }
        Ok(pending)
    }

    fn measure(&mut self, row_ids: &[u64], vectors: &RecordBatch) -> Result<()> {
        // A block stays in the processor's cache while all queries pass by.
        const BLOCK_ROWS: usize = 64;
        let floats = self.column.floats(vectors)?;
        for (row_ids, floats) in
            row_ids.chunks(BLOCK_ROWS).zip(floats.chunks(BLOCK_ROWS * self.column.dimensions))
        {
            for (query, nearest) in self.queries.iter().zip(&mut self.nearest) {
                query.measure(row_ids, floats, nearest);
            }
        }
        Ok(())
    }

    async fn fetch(self, pending: &[PendingRows], columns: &Projection) -> Result<Neighbours> {
        if columns.arrow.column_with_name(DISTANCE_COLUMN).is_some() {
            return Err(Error::invalid(format_args!(
                "a search adds a column {DISTANCE_COLUMN:?}, so it can't select the table's"
            )));
        }
        let place = |&Neighbour { row_id, .. }| match row_id.checked_sub(FIRST_PENDING_ID) {
            Some(pending_id) => {
                let PendingRows { generation, rows } = &pending[(pending_id >> 32) as usize];
                Place::Wal { generation: generation.clone(), row: rows[pending_id as u32 as usize] }
            }
            None => Place::Base { row_id },
        };
        let found: Vec<Vec<Neighbour>> = self.nearest.into_iter().map(Nearest::into_sorted).collect();
        let places: Vec<Place> = found.iter().flatten().map(place).collect();
        let rows = self.state.read_rows(&self.version, &places, columns, Purpose::Lookup).await?;

        let distances =
            Float32Array::from_iter_values(found.iter().flatten().map(|neighbour| neighbour.distance));
        let fields =
            [columns.arrow.fields(), &[Arc::new(Field::new(DISTANCE_COLUMN, DataType::Float32, false))][..]]
                .concat();
        let rows = RecordBatch::try_new(
            Arc::new(Schema::new(fields)),
            [rows.columns(), &[Arc::new(distances)]].concat(),
        );
        Ok(Neighbours { rows: rows.map_err(Error::internal)?, counts: found.iter().map(Vec::len).collect() })
    }
}
