//! Works out which rows of the base a scan must look at. It rules rows out by what is cheapest first: the
//! key runs, deletions, each fragment's bounds, and then the bounds of its zones.

use std::future::ready;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use futures::future::try_join3;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{Result, start};

use super::window::{Span, Window};
use crate::filter::Filter;
use crate::format::{Fragment, Statistics};
use crate::fragment::statistics::ZONE_ROWS;
use crate::fragment::{Caching, FragmentReader};
use crate::keys::rows_in_ranges;
use crate::limits::{fixed_row_bytes, pieces_ahead};
use crate::row_set::RowSet;
use crate::schema::Projection;
use crate::state::TableState;
use crate::version::Version;

const WINDOW_BYTES: u64 = 4 << 20;
const MAX_WINDOW_ROWS: u64 = 1 << 16;
/// Enough to hide a remote store's latency.
const REMOTE_WINDOWS_AHEAD: usize = 16;

/// Which columns of which live rows of a version to read.
#[derive(Clone)]
pub struct BaseScan {
    pub version: Arc<Version>,
    pub columns: Projection,
    pub filter: Option<Filter>,
    pub row_ids: Range<u64>,
    /// `None` for all.
    pub only: Option<RowSet>,
    /// How many rows to look at, before the filter.
    pub limit: u64,
    pub caching: Caching,
}

impl BaseScan {
    pub fn of(version: &Arc<Version>, columns: Projection) -> Self {
        Self {
            version: version.clone(),
            columns,
            filter: None,
            row_ids: 0..u64::MAX,
            only: None,
            limit: u64::MAX,
            caching: Caching::None,
        }
    }

    /// In row order. A few windows are fetched and decoded ahead, so memory does not grow with the table.
    pub fn windows(self, state: &Arc<TableState>) -> BoxStream<'static, Result<Window>> {
        stream::once(self.start(state.clone())).try_flatten().boxed()
    }

    /// The ids of the rows, for a scan without columns.
    pub async fn row_set(self, state: &Arc<TableState>) -> Result<RowSet> {
        let add = |mut rows: RowSet, window: Window| {
            rows.add_all(window.row_ids());
            ready(Ok(rows))
        };
        self.windows(state).try_fold(RowSet::default(), add).await
    }

    async fn start(mut self, state: Arc<TableState>) -> Result<BoxStream<'static, Result<Window>>> {
        let fragments = if self.row_ids.is_empty() { Vec::new() } else { self.fragments(&state).await? };
        let local_ahead = (2 * state.session.compute.threads()).min(REMOTE_WINDOWS_AHEAD);
        let ahead = if state.folder.is_remote() { REMOTE_WINDOWS_AHEAD } else { local_ahead };
        // A row that is larger than a fragment should be has a fragment of its own, and so a window.
        let largest_row = fragments
            .iter()
            .map(|(fragment, _)| fragment.value_bytes / u64::from(fragment.rows.max(1)))
            .max();
        let ahead = pieces_ahead(largest_row.unwrap_or(0), ahead);
        let (scan, opener) = (Arc::new(self), state.clone());
        // Each step is a task, so that a reader that pauses holds up nobody who waits for the same cache entry.
        let cut = move |(fragment, limit)| start(scan.clone().spans(opener.clone(), fragment, limit));
        let read = move |span: Span| start(span.read(state.clone()));
        let spans = stream::iter(fragments).map(cut).buffered(ahead).map_ok(stream::iter).try_flatten();
        Ok(spans.map_ok(read).try_buffered(ahead).boxed())
    }

    /// Those that may have rows to give, each with how many the limit leaves it.
    pub(super) async fn fragments(&mut self, state: &TableState) -> Result<Vec<(Fragment, u64)>> {
        let (table, content) = (&state.folder, self.version.content());
        let by_key = async {
            match self.filter.as_ref().and_then(|filter| filter.key_ranges(&self.version.schema)) {
                Some(ranges) if self.only.is_none() => {
                    rows_in_ranges(table, &content.key_runs, &ranges).await
                }
                _ => Ok(None),
            }
        };
        let (fragments, deleted, by_key) =
            try_join3(content.fragments_from(table, self.row_ids.start), self.version.deleted(table), by_key)
                .await?;
        self.only = by_key.or(self.only.take()).map(|only| deleted.live_among(only));

        let (mut wanted, mut left) = (Vec::new(), self.limit);
        for fragment in fragments {
            let here = fragment.row_ids_among(&self.row_ids);
            let rows = self
                .only
                .as_ref()
                .map_or_else(|| deleted.live_in(here.clone()), |only| only.count_in(here.clone()));
            if rows.min(left) > 0 && self.may_pass(&fragment)? {
                wanted.push((fragment, left));
                left = left.saturating_sub(rows);
            }
        }
        Ok(wanted)
    }

    fn may_pass(&self, fragment: &Fragment) -> Result<bool> {
        let Some(filter) = &self.filter else { return Ok(true) };
        Ok(filter.may_pass(&[Arc::new(Statistics::parse(&fragment.statistics)?)], 0))
    }

    async fn spans(
        self: Arc<Self>,
        state: Arc<TableState>,
        fragment: Fragment,
        limit: u64,
    ) -> Result<Vec<Result<Span>>> {
        let reader = FragmentReader::open(&state.folder, &fragment).await?;
        let mut chosen = self.chosen(&state, &reader).await?;
        if let Some(end) =
            (limit < reader.rows as u64).then(|| chosen.set_indices().nth(limit as usize)).flatten()
        {
            chosen = chosen.slice(0, end);
        }
        let tested_bytes = self.filter.as_ref().map_or(0, |filter| reader.stored_bytes(&filter.columns));
        let row_bytes = reader.stored_bytes(&self.columns).max(tested_bytes) / reader.rows.max(1) as u64;
        // Nulls take no room in the file, and their full size in memory.
        let row_bytes = row_bytes.max(fixed_row_bytes(self.columns.arrow.fields()) as u64);
        let step = (WINDOW_BYTES / row_bytes.max(1)).clamp(1, MAX_WINDOW_ROWS) as usize;
        let span = |first_position: usize| Span {
            scan: self.clone(),
            reader: reader.clone(),
            first_position,
            chosen: chosen.slice(first_position, step.min(chosen.len() - first_position)),
        };
        let spans = (0..chosen.len()).step_by(step).map(span);
        Ok(spans.filter(|span| span.chosen.count_set_bits() > 0).map(Ok).collect())
    }

    /// For each row of the fragment, whether it needs a look.
    async fn chosen(&self, state: &TableState, reader: &FragmentReader) -> Result<BooleanBuffer> {
        let mut chosen = BooleanBufferBuilder::new(reader.rows);
        let wanted = reader.rows_before(self.row_ids.start)..reader.rows_before(self.row_ids.end);
        chosen.append_n(wanted.start, false);
        if let Some(only) = &self.only {
            chosen.append_n(wanted.len(), false);
            reader.for_each_position(only, |row| {
                if wanted.contains(&row) {
                    chosen.set_bit(row, true);
                }
            });
            return Ok(chosen.finish());
        }
        match &self.filter {
            Some(filter) => {
                let statistics = reader.zones(&filter.columns).await?;
                while chosen.len() < wanted.end {
                    let zone = chosen.len() / ZONE_ROWS;
                    let rows = wanted.end.min((zone + 1) * ZONE_ROWS) - chosen.len();
                    chosen.append_n(rows, filter.may_pass(&statistics, zone));
                }
            }
            None => chosen.append_n(wanted.len(), true),
        }
        for deleted in self.version.deleted(&state.folder).await?.sets() {
            reader.for_each_position(deleted, |row| {
                if row < wanted.end {
                    chosen.set_bit(row, false);
                }
            });
        }
        Ok(chosen.finish())
    }
}
