//! The keys of one transaction: sorted in bounded memory, and looked for in the table.

use std::mem;

use arrow::array::Array;
use tarn_runtime::{Compute, Result};
use tarn_store::{Folder, Weigh};

use super::merge::{MAX_FAN_IN, merge};
use super::search::find;
use super::writer::RunWriter;
use super::{Entries, Expect, KeyType, Run};
use crate::deleted::Deleted;
use crate::format::KeyRun;
use crate::fragment::fragment_bytes;
use crate::scratch::Scratch;

const BLOCKS_AT_ONCE: usize = 64;

pub struct NewKeys {
    scratch: Scratch,
    key_type: KeyType,
    /// More keys than this are sorted in parts, which wait in the store as runs.
    max_held_bytes: usize,
    held: Entries,
    parts: Vec<KeyRun>,
}

/// A written run that no version has yet. Its rows count from the transaction's first.
pub struct SortedKeys {
    pub run: KeyRun,
    pub key_type: KeyType,
    /// The run's content, where it was small enough to keep.
    held: Option<Entries>,
}

impl NewKeys {
    pub fn new(compute: &Compute, scratch: &Scratch, key_type: KeyType) -> Self {
        let max_held_bytes = if cfg!(test) { 4 << 10 } else { fragment_bytes(compute) };
        Self {
            scratch: scratch.clone(),
            key_type,
            max_held_bytes,
            held: Entries::default(),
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
            let inputs: Vec<KeyRun> = self.parts.drain(..self.parts.len().min(MAX_FAN_IN)).collect();
            self.parts.extend(merge(&self.scratch, &inputs, &Deleted::default(), self.key_type).await?);
            for input in inputs {
                self.scratch.discard(input.file.id).await;
            }
        }
        Ok(self.parts.pop().map(|run| SortedKeys { run, key_type: self.key_type, held }))
    }

    /// For keys that are not to be stored.
    pub async fn ensure_unique(self) -> Result<()> {
        if self.parts.is_empty() {
            return self.held.sorted(|key| Err(self.key_type.repeated(key))).map(drop);
        }
        let scratch = self.scratch.clone();
        if let Some(keys) = self.finish().await? {
            scratch.discard(keys.run.file.id).await;
        }
        Ok(())
    }

    async fn write_part(&mut self) -> Result<Entries> {
        let sorted = mem::take(&mut self.held).sorted(|key| Err(self.key_type.repeated(key)))?;
        self.parts.extend(RunWriter::write_all(&self.scratch, &sorted).await?);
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
            found.into_iter().try_for_each(|(key, row_id)| visit(keys[key], row_id))
        };
        if let Some(held) = &self.held {
            let keys = held.keys();
            return visit_all(&keys, find(table, runs, &keys, expect).await?);
        }
        let expect = if expect == Expect::Present { Expect::Sweep } else { expect };
        let run = Run::open(table, self.run).await?;
        for first in (0..run.block_count()).step_by(BLOCKS_AT_ONCE) {
            let blocks = run.read_blocks(first, BLOCKS_AT_ONCE).await?;
            let keys: Vec<&[u8]> = blocks.iter().flat_map(Entries::keys).collect();
            visit_all(&keys, find(table, runs, &keys, expect).await?)?;
        }
        Ok(())
    }
}
