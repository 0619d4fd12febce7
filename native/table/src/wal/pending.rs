//! Reads the pending rows of a view.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt64Array};
use arrow::compute::take_record_batch;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{Error, Result, start};

use super::generation::PARALLEL_OPENS;
use super::{Generation, View};
use crate::filter::Filter;
use crate::keys::{Entries, Expect};
use crate::limits::pieces_ahead;
use crate::row_set::RowSet;
use crate::schema::Projection;
use crate::state::TableState;

/// Some rows of one generation.
#[derive(Clone)]
pub struct PendingRows {
    pub generation: Arc<Generation>,
    pub rows: Vec<u64>,
}

impl PendingRows {
    pub async fn read(&self, columns: &Projection) -> Result<RecordBatch> {
        let all = self.generation.rows(columns).await?;
        if self.rows.iter().copied().eq(0..all.num_rows() as u64) {
            return Ok(all);
        }
        if self.rows.iter().any(|row| *row >= all.num_rows() as u64) {
            return Err(Error::corrupt("a generation has keys for rows that it lacks"));
        }
        if columns.columns.is_empty() {
            return columns.batch(Vec::new(), self.rows.len());
        }
        take_record_batch(&all, &UInt64Array::from(self.rows.clone())).map_err(Error::corrupt)
    }

    /// Keeps the rows that pass the filter, if there is one.
    pub async fn filtered(mut all: Vec<Self>, filter: Option<&Filter>) -> Result<Vec<Self>> {
        let Some(filter) = filter else { return Ok(all) };
        let mut tested = Self::stream(all.clone(), filter.columns.clone());
        for pending in &mut all {
            let Some(batch) = tested.try_next().await? else { break };
            pending.rows = filter.passing(&batch)?.set_indices().map(|row| pending.rows[row]).collect();
        }
        all.retain(|pending| !pending.rows.is_empty());
        Ok(all)
    }

    pub fn stream(all: Vec<Self>, columns: Projection) -> BoxStream<'static, Result<RecordBatch>> {
        let read = move |rows: Self| {
            let columns = columns.clone();
            start(async move { rows.read(&columns).await })
        };
        let largest = all.iter().map(|rows| rows.generation.size_bytes()).max().unwrap_or(0);
        stream::iter(all).map(read).buffered(pieces_ahead(largest, PARALLEL_OPENS)).boxed()
    }
}

#[derive(Default)]
pub struct Survivors {
    pub rows: Vec<PendingRows>,
    /// The rows of the base that other pending rows lost to.
    pub shadowing: RowSet,
}

impl TableState {
    /// The rows that a merge would keep: for each key that the base lacks, the first in name order.
    pub async fn surviving_rows(&self, view: &View) -> Result<Survivors> {
        let generations: Vec<_> =
            self.open_generations(view.version.table_id(), view.pending.clone()).try_collect().await?;
        let mut all = Entries::default();
        for (number, generation) in (0u64..).zip(&generations) {
            generation
                .keys()
                .iter()
                .try_for_each(|(key, row)| all.push(key, number << 32 | row & u64::from(u32::MAX)))?;
        }
        let unique = all.sorted(|_| Ok(()))?;
        if unique.is_empty() {
            return Ok(Survivors::default());
        }
        let in_base = view.version.find_keys(&self.folder, &unique.keys(), Expect::Absent).await?;
        let mut shadowing = RowSet::default();
        shadowing.add_all(in_base.iter().flatten().copied().collect());

        let mut survivors: Vec<_> =
            generations.into_iter().map(|generation| PendingRows { generation, rows: Vec::new() }).collect();
        for ((_, place), _) in unique.iter().zip(in_base).filter(|(_, row_id)| row_id.is_none()) {
            survivors[(place >> 32) as usize].rows.push(place & u64::from(u32::MAX));
        }
        survivors.retain(|pending| !pending.rows.is_empty());
        survivors.iter_mut().for_each(|pending| pending.rows.sort_unstable());
        Ok(Survivors { rows: survivors, shadowing })
    }

    /// A pending row for each key that has one. Generations that the session has seen come first, and
    /// others are opened only until every key is found.
    pub async fn find_pending(
        &self,
        view: &View,
        keys: &[&[u8]],
    ) -> Result<Vec<Option<(Arc<Generation>, u64)>>> {
        let table_id = view.version.table_id();
        let mut found = vec![None; keys.len()];
        let mut wanted: Vec<usize> = (0..keys.len()).collect();
        let mut finds_the_rest = |generation: Arc<Generation>| {
            wanted.retain(|&key| {
                found[key] = generation.keys().find(keys[key]).map(|row| (generation.clone(), row));
                found[key].is_none()
            });
            wanted.is_empty()
        };
        let mut unseen = Vec::new();
        for name in &view.pending {
            match self.cached_generation(table_id, *name).await.map(&mut finds_the_rest) {
                Some(true) => return Ok(found),
                Some(false) => {}
                None => unseen.push(*name),
            }
        }
        let mut opened = self.open_generations(table_id, unseen);
        while opened.try_next().await?.is_some_and(|generation| !finds_the_rest(generation)) {}
        Ok(found)
    }
}
