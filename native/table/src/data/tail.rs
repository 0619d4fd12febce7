//! The tail: the rows, keys and deletions of the latest edits, as a fragment, a key run and a deletion file whose bytes
//! the manifest itself holds. So an edit stores nothing but its manifest, and readers need no code of their own for it.
//!
//! Each edit makes the three files anew, with all that they had before. When they have grown large, it writes them to
//! the store instead, which is a "fold". A commit of another kind stores them as they are, unless it is a compaction
//! or an index build. So the tail's fragment is always the table's last.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use futures::future::{try_join_all, try_join3};
use tarn_runtime::{Error, Result};
use tarn_store::{Folder, Weigh};

use super::{
    DeletedRows, FragmentWriter, Loans, NewFiles, RowIds, RowSet, RunWriter, fragment_bytes,
    hold_fragment,
};
use crate::format::{Content, Feature, Features, Fragment, Manifest};
use crate::schema::{KeyEntries, TableLayout, TableSchema, batch_bytes};

const MAX_BYTES: u64 = if cfg!(test) { 512 } else { 64 << 10 };
/// Every version keeps its own copy of the tail. So a tail that grows slowly is folded sooner, once all of its copies
/// together take this much.
const MAX_BYTES_WRITTEN: u64 = if cfg!(test) { 16 << 10 } else { 256 << 10 };
/// Larger rows are not copied just to have them in one batch.
const MAX_JOINED_BYTES: usize = 64 << 20;
/// About what a borrowed value takes in the manifest, with its lender.
const LOAN_BYTES: usize = 96;

/// What the tail is to have after an edit.
pub struct NextTail {
    /// The rows of the last tail that are still live, and their ids.
    pub kept: RecordBatch,
    pub kept_ids: Vec<u64>,
    /// They have all columns, and get the manifest's next ids.
    pub added: Vec<RecordBatch>,
    /// Those of the kept rows, and then of the added ones.
    pub loans: Loans,
    /// The rows that the edit deletes, wherever they are.
    pub removed: RowSet,
}

impl NextTail {
    /// Puts it in the place of the draft's tail, or folds it. `deleted` are the draft's deleted rows so far.
    pub async fn replace_in(
        mut self,
        draft: &mut Manifest,
        schema: &Arc<TableSchema>,
        deleted: &DeletedRows,
        new_files: &NewFiles,
    ) -> Result<()> {
        let added_bytes: usize = self.added.iter().map(batch_bytes).sum();
        if self.added.len() > 1 && added_bytes <= MAX_JOINED_BYTES {
            self.added =
                vec![concat_batches(&schema.all.arrow, &self.added).map_err(Error::invalid)?];
        }
        let first_id = draft.next_row_id;
        let added_rows = self.added.iter().map(RecordBatch::num_rows).sum::<usize>() as u64;
        let keys = self.sorted_keys(schema, first_id)?;
        let content = &mut draft.content;
        let is_for_first_release = schema.layout == TableLayout::Format1;
        if !content.has_tail() {
            draft.tails += 1;
            draft.tail_bytes_written = 0;
        }
        let row_bytes = batch_bytes(&self.kept) + added_bytes + LOAN_BYTES * self.loans.0.len();
        let bytes = (row_bytes + self.removed.heap_bytes()) as u64;
        let joins_deletions = DeletedRows::are_scattered(&content.deletions);
        let folds = is_for_first_release
            || bytes > MAX_BYTES
            || draft.tail_bytes_written + bytes > MAX_BYTES_WRITTEN
            || self.loans.bytes() > fragment_bytes(&new_files.store.resources.compute)
            || joins_deletions;

        let (fragments, run, deletions) = if folds {
            let deletes = joins_deletions
                || !self.removed.0.is_empty()
                || content.deletions.last().is_some_and(|last| last.is_held());
            let deletions = async {
                match deletes {
                    true => {
                        deleted
                            .write_with(new_files, &content.deletions, &self.removed)
                            .await
                    }
                    false => Ok(content.deletions.clone()),
                }
            };
            let fragments = self.write_rows(schema, first_id, new_files);
            try_join3(fragments, RunWriter::write_all(new_files, &keys), deletions).await?
        } else {
            (
                Vec::from_iter(self.hold_rows(
                    schema,
                    first_id..first_id + added_rows,
                    new_files,
                )?),
                RunWriter::hold_all(new_files, &keys).await?,
                deleted.hold_with(new_files.new_id(), &content.deletions, &self.removed)?,
            )
        };

        content
            .fragments
            .retain(|fragment| !fragment.file.is_held());
        content.fragments.extend(fragments);
        content.key_runs.retain(|run| !run.file.is_held());
        content.key_runs.extend(run);
        content.deletions = deletions;
        content.rows = (content.rows + added_rows).saturating_sub(self.removed.0.len());
        content.visit_files(|_, file| draft.tail_bytes_written += file.held.len() as u64);
        draft.next_row_id += added_rows;
        if !is_for_first_release {
            draft.features |= Features::from_iter([Feature::SmallWrites]).0;
        }
        Ok(())
    }

    fn sorted_keys(&self, schema: &TableSchema, mut next_id: u64) -> Result<KeyEntries> {
        let (position, key_type) = schema.key()?;
        let (mut kept, mut keys) = (KeyEntries::default(), KeyEntries::default());
        key_type.collect(self.kept.column(position), 0, &mut kept)?;
        for ((key, _), row_id) in kept.iter().zip(&self.kept_ids) {
            keys.push(key, *row_id)?;
        }
        for rows in &self.added {
            key_type.collect(rows.column(position), next_id, &mut keys)?;
            next_id += rows.num_rows() as u64;
        }
        keys.sorted(|key| Err(Error::corrupt(key_type.repeated(key))))
    }

    fn hold_rows(
        &self,
        schema: &TableSchema,
        added_ids: Range<u64>,
        new_files: &NewFiles,
    ) -> Result<Option<Fragment>> {
        let mut row_ids = RowSet::default();
        row_ids.add_all(self.kept_ids.iter().copied().chain(added_ids).collect());
        if row_ids.0.is_empty() {
            return Ok(None);
        }
        let mut loans = self.loans.clone();
        let rows = [&self.kept]
            .into_iter()
            .chain(&self.added)
            .filter(|rows| rows.num_rows() > 0)
            .map(|rows| {
                loans
                    .take_front(rows.num_rows())
                    .blank_in(rows.clone(), schema)
            });
        hold_fragment(
            new_files.new_id(),
            schema,
            rows.collect::<Result<_>>()?,
            &row_ids,
            &self.loans,
        )
        .map(Some)
    }

    async fn write_rows(
        &self,
        schema: &Arc<TableSchema>,
        mut next_id: u64,
        new_files: &NewFiles,
    ) -> Result<Vec<Fragment>> {
        let mut writer = FragmentWriter::new(new_files, schema);
        let mut loans = self.loans.clone();
        writer
            .push(
                self.kept.clone(),
                RowIds::Each(&self.kept_ids),
                loans.take_front(self.kept.num_rows()),
            )
            .await?;
        for rows in &self.added {
            writer
                .push(
                    rows.clone(),
                    RowIds::From(next_id),
                    loans.take_front(rows.num_rows()),
                )
                .await?;
            next_id += rows.num_rows() as u64;
        }
        writer.cut().await?;
        writer.finish().await
    }
}

/// Stores the files that `content` holds, under the names that they have had all along.
///
/// They are never deleted on a failure, since another writer may store the same bytes and commit. Cleanup counts them
/// as files of the version that held them, so it spares them for as long as that could be built upon.
pub async fn store(table: &Folder, content: &mut Content) -> Result<()> {
    let mut puts = Vec::new();
    content.visit_files(|purpose, file| {
        if file.is_held() {
            let (object, bytes) = (
                purpose.kind().object(table, file.id),
                mem::take(&mut file.held),
            );
            puts.push(async move { object.put(bytes).await });
        }
    });
    try_join_all(puts).await.map(drop)
}
