//! The rows that a version has deleted. A row never changes and its id is never used again, so an update
//! is a new row and a deleted id.
//!
//! An id stays deleted after compaction has removed its row. So key runs, indexes and transactions in
//! flight may go on naming it, and none of them need know of compaction.

use std::ops::Range;
use std::sync::Arc;

use futures::future::try_join_all;
use tarn_runtime::Result;
use tarn_store::{Extent, Folder, Weigh};

use super::{NewFiles, RowSet};
use crate::format::{File, FileKind, Id};

/// A new file swallows the one before it while that is at most this many times as large, or is small.
const GROWTH: u64 = 4;
const SMALL_BYTES: u64 = if cfg!(test) { 32 } else { 16 << 10 };
const MAX_SMALL_FILES: usize = 4;

/// One set for each deletion file.
#[derive(Clone, Default)]
pub struct DeletedRows(Arc<[Arc<RowSet>]>);

impl DeletedRows {
    pub async fn load(table: &Folder, files: &[File]) -> Result<Self> {
        let load = |file: &File| {
            let (object, head) = (FileKind::Deletions.open(table, file), file.head);
            async move { object.cached(head, |bytes| RowSet::decode(&bytes)).await }
        };
        Ok(Self(try_join_all(files.iter().map(load)).await?.into()))
    }

    pub fn contains(&self, row_id: u64) -> bool {
        self.0.iter().any(|set| set.0.contains(row_id))
    }

    pub fn has_any_of(&self, rows: &RowSet) -> bool {
        self.0.iter().any(|set| !set.0.is_disjoint(&rows.0))
    }

    pub fn count_in(&self, row_ids: Range<u64>) -> u64 {
        self.0.iter().map(|set| set.count_in(row_ids.clone())).sum()
    }

    /// How many of the ids are not deleted.
    pub fn live_in(&self, row_ids: Range<u64>) -> u64 {
        row_ids
            .end
            .saturating_sub(row_ids.start)
            .saturating_sub(self.count_in(row_ids))
    }

    /// Of the ids that are not deleted, the one that has `n` before it.
    pub fn nth_live(&self, Range { mut start, mut end }: Range<u64>, mut n: u64) -> u64 {
        while start + n < end && self.count_in(start..start + n + 1) > 0 {
            let middle = start.midpoint(end).max(start + 1);
            match n.checked_sub(self.live_in(start..middle)) {
                Some(rest) => (start, n) = (middle, rest),
                None => end = middle,
            }
        }
        start + n
    }

    pub fn sets(&self) -> impl Iterator<Item = &RowSet> {
        self.0.iter().map(Arc::as_ref)
    }

    pub fn live_among(&self, rows: RowSet) -> RowSet {
        RowSet(self.sets().fold(rows.0, |live, deleted| live - &deleted.0))
    }

    /// Writes one file, and gives the files of a version that has deleted `rows` too. `files` are this set's.
    pub async fn write_with(
        &self,
        new_files: &NewFiles,
        files: &[File],
        rows: &RowSet,
    ) -> Result<Vec<File>> {
        let (mut rows, mut kept) = (rows.clone(), files.len());
        let mut bytes = rows.heap_bytes() as u64;
        while kept > 0
            && (files[kept - 1].is_held()
                || files[kept - 1].size_bytes <= SMALL_BYTES.max(GROWTH * bytes))
        {
            kept -= 1;
            bytes += files[kept].size_bytes;
            rows.0 |= &self.0[kept].0;
        }
        let file = new_files
            .write_whole(FileKind::Deletions, rows.encode()?)
            .await?;
        Ok([&files[..kept], &[file]].concat())
    }

    /// Like [`Self::write_with`], with the new file for a manifest to hold. It replaces the one that was held before.
    pub fn hold_with(&self, id: Id, files: &[File], rows: &RowSet) -> Result<Vec<File>> {
        let (mut rows, mut files) = (rows.clone(), files.to_vec());
        if files.pop_if(|last| last.is_held()).is_some() {
            rows.0 |= &self.0[files.len()].0;
        }
        if !rows.0.is_empty() {
            let bytes = rows.encode()?;
            let whole = Extent::of(0, &bytes);
            files.push(File::holding(id, bytes.into(), whole));
        }
        Ok(files)
    }

    /// Whether the files end in so many small ones that the next should be written, and swallow them.
    pub fn are_scattered(files: &[File]) -> bool {
        let small = files
            .iter()
            .rev()
            .take_while(|file| file.is_held() || file.size_bytes <= SMALL_BYTES);
        small.count() > MAX_SMALL_FILES
    }
}
