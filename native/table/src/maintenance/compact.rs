//! Writes neighbouring fragments again as full ones, without their deleted rows.
//!
//! Rows keep their ids. So indexes and key runs stay valid, and no other writer need know of a compaction: a
//! row that one deletes meanwhile is deleted in the new fragment too.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use futures::TryStreamExt;
use tarn_runtime::Result;

use crate::Table;
use crate::commit::Commit;
use crate::deleted::Deleted;
use crate::format::{Fragment, Id};
use crate::fragment::{Cutter, MAX_FRAGMENT_ROWS, RowIds, fragment_bytes};
use crate::keys::RunMerge;
use crate::row_set::RowSet;
use crate::scan::BaseScan;
use crate::scratch::Scratch;
use crate::version::Version;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Compaction {
    pub version: u64,
    pub fragments_removed: u64,
    pub fragments_added: u64,
    /// Deleted rows that no fragment of the version holds any more.
    pub rows_purged: u64,
}

#[derive(Clone, Copy)]
pub struct Policy {
    /// A fragment, or all key runs, are written again if more than this share of them is deleted.
    deleted_share: f64,
    /// It takes this many small fragments in a row for joining them to be worth it.
    small_fragments: usize,
    /// Whether a fragment is written again because the table's columns have changed since.
    renews_columns: bool,
}

impl Policy {
    const THOROUGH: Self = Self { deleted_share: 0.0, small_fragments: 2, renews_columns: true };
    pub const AS_NEEDED: Self = Self { deleted_share: 0.2, small_fragments: 8, renews_columns: false };

    fn is_too_deleted(&self, live: u64, stored: u64) -> bool {
        stored.saturating_sub(live) as f64 > self.deleted_share * stored as f64
    }

    /// The runs of neighbours to write again.
    fn groups<'a>(
        &self,
        fragments: &'a [Fragment],
        start: &Version,
        deleted: &Deleted,
        full_bytes: usize,
    ) -> Vec<&'a [Fragment]> {
        let has_current_columns = start.schema.fragment_test();
        let live = |fragment: &Fragment| deleted.live_in(fragment.row_ids());
        let is_outdated = |fragment: &Fragment| {
            self.is_too_deleted(live(fragment), fragment.rows.into())
                || self.renews_columns && !has_current_columns(fragment)
        };
        let is_small = |fragment: &Fragment| {
            let live_bytes = fragment.value_bytes * live(fragment) / u64::from(fragment.rows.max(1));
            2 * live_bytes < full_bytes as u64 && 2 * live(fragment) < MAX_FRAGMENT_ROWS as u64
        };
        let is_open = |fragment: &Fragment| is_outdated(fragment) || is_small(fragment);
        // A restore leaves a gap of ids that are neither live nor deleted, and no fragment may span that.
        let join = |a: &Fragment, b: &Fragment| {
            is_open(a) && is_open(b) && deleted.live_in(a.row_ids().end..b.first_row_id) == 0
        };
        let is_worth_it =
            |group: &&[Fragment]| group.len() >= self.small_fragments || group.iter().any(is_outdated);
        fragments.chunk_by(join).filter(is_worth_it).collect()
    }
}

impl Table {
    /// Leaves files that other programs can read as they are: without deleted rows, and with today's columns.
    pub async fn compact(&self) -> Result<Compaction> {
        self.compact_by(Policy::THOROUGH).await
    }

    /// The runs of fragments to write again, and whether the key runs are too.
    pub(super) async fn plan_compaction<'a>(
        &self,
        policy: Policy,
        start: &Version,
        fragments: &'a [Fragment],
    ) -> Result<(Vec<&'a [Fragment]>, bool)> {
        let (full_bytes, content) = (fragment_bytes(&self.state.session.compute), start.content());
        let groups = policy.groups(fragments, start, start.deleted(&self.state.folder).await?, full_bytes);
        Ok((groups, policy.is_too_deleted(content.rows, content.key_runs.iter().map(|run| run.keys).sum())))
    }

    pub(super) async fn compact_by(&self, policy: Policy) -> Result<Compaction> {
        self.transact_anew(|start, scratch| async move {
            let (table, content) = (&self.state.folder, start.content());
            let fragments = content.fragments_from(table, 0).await?;
            let (groups, merges_keys) = self.plan_compaction(policy, &start, &fragments).await?;
            let run_merge = match merges_keys {
                true => Some(RunMerge::of(&scratch, &start, &content.key_runs).await?),
                false if groups.is_empty() => {
                    return Ok(Compaction { version: start.number(), ..Default::default() });
                }
                false => None,
            };
            let (removed, added) = (groups.concat(), self.rewrite(&start, &scratch, &groups).await?);
            let commit = Commit::begin(&self.state, &start, &scratch, "compaction").await?;
            let version = replace(commit, &removed, &added, run_merge).await?;
            let rows = |fragments: &[Fragment]| {
                fragments.iter().map(|fragment| u64::from(fragment.rows)).sum::<u64>()
            };
            Ok(Compaction {
                version: version.number(),
                fragments_removed: removed.len() as u64,
                fragments_added: added.len() as u64,
                rows_purged: rows(&removed) - rows(&added),
            })
        })
        .await
    }

    async fn rewrite(
        &self,
        start: &Arc<Version>,
        scratch: &Scratch,
        groups: &[&[Fragment]],
    ) -> Result<Vec<Fragment>> {
        let span = |group: &&[Fragment]| group[0].first_row_id..group[group.len() - 1].row_ids().end;
        let (spans, mut all): (Vec<Range<u64>>, _) = (groups.iter().map(span).collect(), RowSet::default());
        spans.iter().for_each(|span| _ = all.0.insert_range(span.clone()));
        let mut windows = BaseScan { only: Some(all), ..BaseScan::of(start, start.schema.all.clone()) }
            .windows(&self.state);
        let mut cutter = Cutter::new(&self.state.session.compute, scratch, &start.schema);
        let mut last_group = 0;
        while let Some(window) = windows.try_next().await? {
            let row_ids = window.row_ids();
            let group = spans.partition_point(|span| row_ids.first().is_some_and(|first| span.end <= *first));
            if std::mem::replace(&mut last_group, group) != group {
                cutter.cut().await?;
            }
            cutter.push(window.rows, RowIds::Each(&row_ids)).await?;
        }
        cutter.cut().await?;
        cutter.finish().await
    }
}

async fn replace(
    mut commit: Commit<'_>,
    removed: &[Fragment],
    added: &[Fragment],
    run_merge: Option<RunMerge>,
) -> Result<Arc<Version>> {
    let removed_ids: HashSet<Id> = removed.iter().map(|fragment| fragment.file.id).collect();
    loop {
        let mut draft = commit.removing_draft()?;
        let content = &mut draft.content;
        if let Some(first) = removed.first() {
            content.unseal(&commit.scratch.table, first.first_row_id).await?;
        }
        if content.fragments.extract_if(.., |fragment| removed_ids.contains(&fragment.file.id)).count()
            < removed.len()
        {
            return Err(commit.conflict("another writer compacted the same rows"));
        }
        content.fragments.extend_from_slice(added);
        content.fragments.sort_by_key(|fragment| fragment.first_row_id);
        run_merge.iter().for_each(|merge| merge.apply(&mut content.key_runs));
        if let Some(version) = commit.attempt(draft).await? {
            if let Some(merge) = run_merge {
                merge.discard_unless_in(commit.scratch, &version).await;
            }
            return Ok(version);
        }
    }
}
