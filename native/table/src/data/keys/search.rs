//! Asks all of a version's runs at once, so a lookup takes two trips cold and none warm, however many there are.

use futures::future::try_join_all;
use tarn_runtime::Result;
use tarn_store::Folder;

use super::{Expect, Run};
use crate::data::RowSet;
use crate::format::KeyRun;
use crate::schema::KeyRange;

/// For each entry with one of the keys, the key's position and the row's id. The row may be deleted.
pub async fn find_in_runs(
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
    Ok(try_join_all(runs.iter().cloned().map(ask)).await?.concat())
}

/// The rows with keys in the ranges, deleted or not. `None` if a range is so wide that a scan is better.
pub async fn rows_in_ranges(
    table: &Folder,
    runs: &[KeyRun],
    ranges: &[KeyRange],
) -> Result<Option<RowSet>> {
    let ask = |pointer| async move {
        Run::open(table, pointer)
            .await?
            .rows_in_ranges(ranges)
            .await
    };
    let found: Option<Vec<Vec<u64>>> = try_join_all(runs.iter().cloned().map(ask))
        .await?
        .into_iter()
        .collect();
    Ok(found.map(|found| {
        let mut rows = RowSet::default();
        rows.add_all(found.concat());
        rows
    }))
}
