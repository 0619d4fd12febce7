//! Commits what many writers have staged, as one version.
//!
//! The writers' files are never deleted here, so a commit that fails can be tried again, and one whose outcome is
//! unknown harms nothing. Cleanup takes those that no version gets.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tarn_runtime::{Error, ErrorKind, Result};

use super::repeats::Uncommitted;
use super::{Change, Changes, WhenTaken};
use crate::commit::Commit;
use crate::format::{Fragment, KeyRun, Manifest, StagedWrite, StreamPosition};
use crate::keys::NewKeys;
use crate::row_set::RowSet;
use crate::rules::Rule;
use crate::schema::{Column, TableSchema};
use crate::scratch::Scratch;
use crate::stage::Staged;
use crate::version::Version;
use crate::{Table, frame};

/// Past this many, the one that has been silent for longest is forgotten.
const MAX_STREAMS: usize = 256;
const MAX_STREAM_NAME_BYTES: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum WriteMode {
    Append,
    Upsert,
    Overwrite,
}

impl Table {
    /// With a stream's name and a batch's number, it does nothing if that stream has committed as high a number.
    pub async fn commit_staged(
        &self,
        writes: &[&[u8]],
        mode: WriteMode,
        once: Option<(&str, u64)>,
    ) -> Result<Changes> {
        self.transact(|start, scratch| async move {
            let decode = |bytes: &&[u8]| frame::decode_handed(frame::STAGED_WRITE, bytes, "a staged write");
            let mut writes = writes.iter().map(decode).collect::<Result<Vec<StagedWrite>>>()?;
            // The first release noted no versions in a write, so its writes get the checks that can be made.
            for write in writes.iter_mut().filter(|write| write.finished_version == 0) {
                write.started_version = start.number();
                write.finished_version = start.oldest_number();
            }
            if once.is_some_and(|(name, _)| name.is_empty() || name.len() > MAX_STREAM_NAME_BYTES) {
                return Err(Error::invalid(format_args!(
                    "a stream's name has 1 to {MAX_STREAM_NAME_BYTES} bytes"
                )));
            }
            let is_repeat = AtomicBool::new(false);
            let draft = |commit: &Commit| {
                is_repeat.store(has_batch(&commit.base, once), Ordering::Relaxed);
                if is_repeat.load(Ordering::Relaxed) {
                    return Err(commit.conflict("the batch was committed"));
                }
                writes.iter().try_for_each(|write| write.ensure_fits(&commit.base, mode))?;
                let draft =
                    if mode == WriteMode::Overwrite { commit.emptied_draft()? } else { commit.draft()? };
                Ok(with_batch(draft, once))
            };
            let unchanged = || Ok(Changes { version: self.known().number(), ..Default::default() });
            if has_batch(&start, once) {
                return unchanged();
            }
            match self.commit_writes(&start, &scratch, &writes, mode, draft).await {
                Err(_) if is_repeat.load(Ordering::Relaxed) => {
                    scratch.discard_all().await;
                    unchanged()
                }
                outcome => outcome,
            }
        })
        .await
    }

    async fn commit_writes(
        &self,
        start: &Arc<Version>,
        scratch: &Scratch,
        writes: &[StagedWrite],
        mode: WriteMode,
        draft: impl Fn(&Commit) -> Result<Manifest>,
    ) -> Result<Changes> {
        writes.iter().try_for_each(|write| write.ensure_fits(start, mode))?;
        let staged = self.join(start, scratch, writes).await?;
        let first_finished = writes.iter().map(|write| write.finished_version).min();
        let since = Uncommitted { version: first_finished.unwrap_or(start.number()), next_row_id: 0 };
        staged.ensure_never_committed(&self.state, since, start).await?;
        let removed = self.rows_to_remove(start, writes).await?;
        let (when_taken, operation) = match mode {
            WriteMode::Append if removed.0.is_empty() => (WhenTaken::Fail, "append"),
            WriteMode::Append => (WhenTaken::Fail, if staged.rows == 0 { "delete" } else { "merge insert" }),
            WriteMode::Upsert => start.schema.key().map(|_| (WhenTaken::Replace, "upsert"))?,
            WriteMode::Overwrite => {
                let commit = Commit::begin(&self.state, start, scratch, "overwrite").await?;
                let version = commit.run(|commit| draft(commit).map(|draft| staged.added_to(draft))).await?;
                return Ok(Changes::of_overwrite(start, &staged, &version));
            }
        };
        let removed_rows = removed.0.len();
        let change = Change { staged, when_taken, removed, has_shared_files: true, ..Default::default() };
        let changes = change.commit_drafts(&self.state, start, scratch, operation, draft).await?;
        Ok(changes.with_updated((changes.deleted - removed_rows).min(changes.inserted)))
    }

    async fn rows_to_remove(&self, start: &Version, writes: &[StagedWrite]) -> Result<RowSet> {
        let (table, mut removed) = (&self.state.folder, RowSet::default());
        for write in writes {
            removed.0 |= RowSet::decode(&write.deleted)?.0;
        }
        let fragments = start.content().fragments_from(table, 0).await?;
        // An id stands for one row for ever, so it is enough that each is still live.
        let stored: u64 = fragments.iter().map(|fragment| removed.count_in(fragment.row_ids())).sum();
        if stored < removed.0.len() || start.deleted(table).await?.has_any_of(&removed) {
            return Err(conflict("a row to delete has been changed since it was read"));
        }
        Ok(removed)
    }

    /// Merges the writers' key runs as a stream, which finds any key that two of them have.
    async fn join(&self, start: &Version, scratch: &Scratch, writes: &[StagedWrite]) -> Result<Staged> {
        let compute = &self.state.session.compute;
        let mut keys = start.schema.key().ok().map(|(_, key_type)| NewKeys::new(compute, scratch, key_type));
        let mut staged = Staged::default();
        for write in writes {
            let first = staged.rows;
            keys.iter_mut()
                .zip(write.keys)
                .for_each(|(keys, run)| keys.add_run(KeyRun { row_id_base: first, ..run }));
            for fragment in &write.fragments {
                staged.rows += u64::from(fragment.rows);
                staged
                    .fragments
                    .push(Fragment { first_row_id: first + fragment.first_row_id, ..fragment.clone() });
            }
        }
        if let Some(keys) = keys {
            staged.keys = keys.finish().await?;
        }
        Ok(staged)
    }
}

impl StagedWrite {
    fn ensure_fits(&self, base: &Version, mode: WriteMode) -> Result<()> {
        if self.table_id != base.table_id() {
            return Err(Error::invalid("a write was staged for another table"));
        }
        let mut files =
            self.fragments.iter().map(|fragment| fragment.file).chain(self.keys.map(|run| run.file));
        if files.any(|file| base.may_have_cleaned(file.id.begun_micros())) {
            return Err(conflict("a cleanup took the staged files for orphans"));
        }
        // Such a write may hold rows that were read, and so lack a column that the restore has brought back.
        if base.manifest.last_restore_version > self.started_version
            && Rule::NoStagedWriteCrossesARestore.holds()
        {
            return Err(conflict("the table was restored after the version that the write was staged for"));
        }
        if self.fragments.is_empty() {
            return Ok(());
        }
        self.ensure_columns_fit(&base.schema, mode)
    }

    fn ensure_columns_fit(&self, schema: &TableSchema, mode: WriteMode) -> Result<()> {
        let staged_ids: HashMap<&String, u32> =
            self.field_names.iter().zip(self.field_ids.iter().copied()).collect();
        let is_under_anothers_name =
            |column: &&Arc<Column>| staged_ids.get(column.field.name()).is_some_and(|id| *id != column.id);
        if let Some(column) = schema.all.columns.iter().find(is_under_anothers_name)
            && Rule::StagedNamesAreChecked.holds()
        {
            let name = column.field.name();
            return Err(conflict(&format!("{name:?} named another column when the rows were staged")));
        }
        // An upsert must not blank a column that it knows nothing of.
        let mut lacking = schema.all.columns.iter().filter(|column| !self.field_ids.contains(&column.id));
        if lacking.any(|column| mode == WriteMode::Upsert || !column.field.is_nullable()) {
            return Err(conflict("the columns were changed after the rows were staged"));
        }
        Ok(())
    }
}

fn conflict(what: &str) -> Error {
    ErrorKind::Conflict.error(format_args!("{what}; nothing was changed"))
}

fn has_batch(version: &Version, once: Option<(&str, u64)>) -> bool {
    let streams = &version.manifest.streams;
    once.is_some_and(|(name, batch)| {
        streams.iter().any(|stream| stream.name == name && stream.batch >= batch)
    })
}

fn with_batch(mut draft: Manifest, once: Option<(&str, u64)>) -> Manifest {
    if let Some((name, batch)) = once {
        draft.streams.retain(|stream| stream.name != name);
        draft.streams.push(StreamPosition { name: name.to_owned(), batch });
        draft.streams.drain(..draft.streams.len().saturating_sub(MAX_STREAMS));
    }
    draft
}
