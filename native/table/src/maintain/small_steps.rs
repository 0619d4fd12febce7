//! Picks a compaction of bounded cost, for the background.
//!
//! A step only joins fragments of like size. Joining each new one to the last would write the same rows again and
//! again, and every copy is kept until a cleanup.

use std::ops::Range;

use tarn_runtime::Result;

use super::compact::live_bytes;
use super::{CompactionPlan, Policy};
use crate::data::{RunMerge, fragment_bytes};
use crate::format::Fragment;
use crate::snapshot::Snapshot;

const POLICY: Policy = Policy::IN_BACKGROUND;
/// A smaller fragment is not worth a step of its own, however much of it is deleted.
const MIN_PURGED_BYTES: u64 = if cfg!(test) { 1 << 10 } else { 1 << 20 };
const MAX_FRAGMENTS_PER_STEP: usize = 64;

pub async fn next_step(snapshot: &Snapshot) -> Result<CompactionPlan> {
    let all = CompactionPlan::of(snapshot, POLICY).await?;
    let deleted = snapshot.deleted().await?;
    let max_bytes = 2 * fragment_bytes(&snapshot.store.resources.compute) as u64;
    let alike = all.groups.iter().find_map(|group| {
        let sizes: Vec<u64> = group
            .iter()
            .map(|fragment| live_bytes(fragment, deleted))
            .collect();
        first_alike(&sizes, max_bytes).map(|range| group[range].to_vec())
    });
    let is_wasteful = |fragment: &&Fragment| {
        let is_mostly_deleted = 2 * deleted.live_in(fragment.row_ids()) < u64::from(fragment.rows);
        is_mostly_deleted && fragment.value_bytes >= MIN_PURGED_BYTES
            || all.lenders.burden(fragment)
    };
    let wasteful = || all.groups.iter().flatten().find(is_wasteful);
    let group = alike.or_else(|| wasteful().map(|fragment| vec![fragment.clone()]));
    let key_runs = RunMerge::due_runs(&snapshot.content().stored_key_runs());
    Ok(CompactionPlan {
        groups: Vec::from_iter(group),
        key_runs: key_runs.unwrap_or_default(),
        lenders: all.lenders,
    })
}

/// The first neighbours that are enough to join, and whose oldest is at most a third of them all.
fn first_alike(sizes: &[u64], max_bytes: u64) -> Option<Range<usize>> {
    (0..sizes.len()).find_map(|first| {
        let (mut end, mut bytes) = (first, 0);
        while end < sizes.len()
            && end - first < MAX_FRAGMENTS_PER_STEP
            && bytes + sizes[end] <= max_bytes
        {
            bytes += sizes[end];
            end += 1;
        }
        (end - first >= POLICY.small_fragments && 3 * sizes[first] <= bytes).then_some(first..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_fragment_is_joined_only_once_its_neighbours_outweigh_it() {
        assert_eq!(first_alike(&[1, 1, 1], 100), None);
        assert_eq!(first_alike(&[9, 1, 1, 1], 100), None);
        assert_eq!(first_alike(&[9, 1, 1, 1, 1], 100), Some(1..5));
        assert_eq!(first_alike(&[9, 9, 6, 1, 1, 1], 100), Some(0..6));
        assert_eq!(first_alike(&[20; 9], 100), Some(0..5));
        assert_eq!(first_alike(&[1; 99], 100), Some(0..MAX_FRAGMENTS_PER_STEP));
    }
}
