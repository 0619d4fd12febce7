//! Asks all of a version's runs at once, so a lookup takes two trips cold and none warm, however many there are.

use futures::future::{try_join, try_join_all};
use tarn_runtime::Result;
use tarn_store::Folder;

use super::{Expect, Run};
use crate::format::KeyRun;
use crate::row_set::RowSet;
use crate::version::Version;

/// The keys from one to another, both included.
#[derive(Clone, Default)]
pub struct KeyRange {
    pub first: Vec<u8>,
    /// `None` for no end.
    pub last: Option<Vec<u8>>,
}

impl Version {
    /// The id of the live row of each key that has one.
    pub async fn find_keys(
        &self,
        table: &Folder,
        keys: &[&[u8]],
        expect: Expect,
    ) -> Result<Vec<Option<u64>>> {
        let (found, deleted) =
            try_join(find(table, &self.content().key_runs, keys, expect), self.deleted(table)).await?;
        let mut row_ids = vec![None; keys.len()];
        for (key, row_id) in found.into_iter().filter(|(_, row_id)| !deleted.contains(*row_id)) {
            row_ids[key] = Some(row_id);
        }
        Ok(row_ids)
    }
}

/// For each entry with one of the keys, the key's position and the row's id. The row may be deleted.
pub async fn find(
    table: &Folder,
    runs: &[KeyRun],
    keys: &[&[u8]],
    expect: Expect,
) -> Result<Vec<(usize, u64)>> {
    let ask = |pointer| async move {
        let run = Run::open(table, pointer).await?;
        if expect == Expect::Present && table.is_remote() {
            run.consider_reading_ahead(table.cache_budget_bytes())?;
        }
        run.find(keys, expect).await
    };
    Ok(try_join_all(runs.iter().copied().map(ask)).await?.concat())
}

/// The rows with keys in the ranges, deleted or not. `None` if a range is so wide that a scan is better.
pub async fn rows_in_ranges(table: &Folder, runs: &[KeyRun], ranges: &[KeyRange]) -> Result<Option<RowSet>> {
    let ask = |pointer| async move { Run::open(table, pointer).await?.rows_in_ranges(ranges).await };
    let found: Option<Vec<Vec<u64>>> =
        try_join_all(runs.iter().copied().map(ask)).await?.into_iter().collect();
    Ok(found.map(|found| {
        let mut rows = RowSet::default();
        rows.add_all(found.concat());
        rows
    }))
}
