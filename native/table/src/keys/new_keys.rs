//! The keys of one transaction: sorted in bounded memory, and checked against the table.

use std::mem;

use arrow::array::Array;
use tarn_runtime::Result;
use tarn_store::{Folder, Weigh};

use super::merge::{MAX_FAN_IN, merge};
use super::run::Run;
use super::writer::RunWriter;
use super::{Entries, Expect, KeyType, find};
use crate::format::{FileKind, KeyRun};
use crate::scratch::Scratch;

/// More keys than this are sorted in parts, which wait in the store as runs.
const MAX_HELD_BYTES: usize = if cfg!(test) { 4 << 10 } else { 64 << 20 };
const BLOCKS_AT_ONCE: usize = 64;

pub struct NewKeys {
    key_type: KeyType,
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
    pub fn new(key_type: KeyType) -> Self {
        Self { key_type, held: Entries::default(), parts: Vec::new() }
    }

    pub async fn add(&mut self, scratch: &Scratch, column: &dyn Array, first_row: u64) -> Result<()> {
        if self.held.heap_bytes() >= MAX_HELD_BYTES {
            self.write_part(scratch).await?;
        }
        self.key_type.collect(column, first_row, &mut self.held)
    }

    /// `None` if there were no keys.
    pub async fn finish(mut self, scratch: &Scratch) -> Result<Option<SortedKeys>> {
        let last_part = if self.held.is_empty() { None } else { Some(self.write_part(scratch).await?) };
        let held = last_part.filter(|_| self.parts.len() == 1);
        while self.parts.len() > 1 {
            let inputs: Vec<KeyRun> = self.parts.drain(..self.parts.len().min(MAX_FAN_IN)).collect();
            self.parts.push(merge(scratch, &inputs, self.key_type).await?);
            for input in inputs {
                scratch.discard(FileKind::KeyRun, input.file.id).await;
            }
        }
        Ok(self.parts.pop().map(|run| SortedKeys { run, key_type: self.key_type, held }))
    }

    async fn write_part(&mut self, scratch: &Scratch) -> Result<Entries> {
        let sorted = mem::take(&mut self.held).sorted(|key| Err(self.key_type.repeated(key)))?;
        self.parts.push(RunWriter::write_all(scratch, &sorted).await?);
        Ok(sorted)
    }
}

impl SortedKeys {
    pub async fn ensure_absent(&self, table: &Folder, runs: &[KeyRun]) -> Result<()> {
        if runs.is_empty() {
            return Ok(());
        }
        if let Some(held) = &self.held {
            return self.ensure_none_of(&held.keys(), table, runs).await;
        }
        let run = Run::open(table, self.run).await?;
        for first in (0..run.block_count()).step_by(BLOCKS_AT_ONCE) {
            let blocks = run.read_blocks(first, BLOCKS_AT_ONCE).await?;
            let keys: Vec<&[u8]> = blocks.iter().flat_map(Entries::keys).collect();
            self.ensure_none_of(&keys, table, runs).await?;
        }
        Ok(())
    }

    async fn ensure_none_of(&self, keys: &[&[u8]], table: &Folder, runs: &[KeyRun]) -> Result<()> {
        match find(table, runs, keys, Expect::Absent).await?.iter().position(Option::is_some) {
            Some(taken) => Err(self.key_type.taken(keys[taken])),
            None => Ok(()),
        }
    }
}
