//! The keys of one transaction: sorted in bounded memory, and looked for in the table.

use std::mem;

use arrow::array::Array;
use tarn_runtime::Result;
use tarn_store::{Folder, Weigh};

use super::merge::{MAX_FAN_IN, merge};
use super::search::find_in_runs;
use super::writer::RunWriter;
use super::{Expect, Run};
use crate::data::{DeletedRows, NewFiles, fragment_bytes};
use crate::format::KeyRun;
use crate::schema::{KeyEntries, KeyType};

const BLOCKS_AT_ONCE: usize = 64;

pub struct NewKeys {
    new_files: NewFiles,
    key_type: KeyType,
    /// More keys than this are sorted in parts, which wait in the store as runs.
    max_held_bytes: usize,
    held: KeyEntries,
    parts: Vec<KeyRun>,
}

/// A written run that no version has yet. Its rows count from the transaction's first.
pub struct SortedKeys {
    pub run: KeyRun,
    pub key_type: KeyType,
    /// The run's content, where it was small enough to keep.
    held: Option<KeyEntries>,
}

impl NewKeys {
    pub fn new(new_files: &NewFiles, key_type: KeyType) -> Self {
        let max_held_bytes = if cfg!(test) {
            4 << 10
        } else {
            fragment_bytes(&new_files.store.resources.compute)
        };
        Self {
            new_files: new_files.clone(),
            key_type,
            max_held_bytes,
            held: KeyEntries::default(),
            parts: Vec::new(),
        }
    }

    /// Takes keys that were sorted elsewhere.
    pub fn add_run(&mut self, run: KeyRun) {
        self.parts.push(run);
    }

    pub async fn add(&mut self, column: &dyn Array, first_row: u64) -> Result<()> {
        if self.held.heap_bytes() >= self.max_held_bytes {
            self.write_part().await?;
        }
        self.key_type.collect(column, first_row, &mut self.held)
    }

    /// `None` if there were no keys.
    pub async fn finish(mut self) -> Result<Option<SortedKeys>> {
        let is_whole = self.parts.is_empty();
        let held = Some(self.write_part().await?).filter(|_| is_whole);
        while self.parts.len() > 1 {
            let inputs: Vec<KeyRun> = self
                .parts
                .drain(..self.parts.len().min(MAX_FAN_IN))
                .collect();
            self.parts.extend(
                merge(
                    &self.new_files,
                    &inputs,
                    &DeletedRows::default(),
                    self.key_type,
                )
                .await?,
            );
            for input in inputs {
                self.new_files.discard(input.file.id).await;
            }
        }
        Ok(self.parts.pop().map(|run| SortedKeys {
            run,
            key_type: self.key_type,
            held,
        }))
    }

    /// For keys that are not to be stored.
    pub async fn ensure_unique(self) -> Result<()> {
        if self.parts.is_empty() {
            return self
                .held
                .sorted(|key| Err(self.key_type.repeated(key)))
                .map(drop);
        }
        let new_files = self.new_files.clone();
        if let Some(keys) = self.finish().await? {
            new_files.discard(keys.run.file.id).await;
        }
        Ok(())
    }

    async fn write_part(&mut self) -> Result<KeyEntries> {
        let sorted = mem::take(&mut self.held).sorted(|key| Err(self.key_type.repeated(key)))?;
        self.parts
            .extend(RunWriter::write_all(&self.new_files, &sorted).await?);
        Ok(sorted)
    }
}

impl SortedKeys {
    /// Shows `visit` each entry of `runs` that has one of these keys.
    pub async fn find_in(
        &self,
        table: &Folder,
        runs: &[KeyRun],
        expect: Expect,
        mut visit: impl FnMut(&[u8], u64) -> Result<()>,
    ) -> Result<()> {
        if runs.is_empty() {
            return Ok(());
        }
        let mut visit_all = |keys: &[&[u8]], found: Vec<(usize, u64)>| {
            found
                .into_iter()
                .try_for_each(|(key, row_id)| visit(keys[key], row_id))
        };
        if let Some(held) = &self.held {
            let keys = held.keys();
            return visit_all(&keys, find_in_runs(table, runs, &keys, expect).await?);
        }
        let expect = if expect == Expect::Present {
            Expect::Sweep
        } else {
            expect
        };
        let run = Run::open(table, self.run.clone()).await?;
        for first in (0..run.block_count()).step_by(BLOCKS_AT_ONCE) {
            let blocks = run.read_blocks(first, BLOCKS_AT_ONCE).await?;
            let keys: Vec<&[u8]> = blocks.iter().flat_map(KeyEntries::keys).collect();
            visit_all(&keys, find_in_runs(table, runs, &keys, expect).await?)?;
        }
        Ok(())
    }
}
