//! Merges key runs, so that their number grows with the logarithm of the table.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

use futures::future::try_join_all;
use tarn_runtime::Result;
use tarn_store::Folder;

use super::run::Run;
use super::writer::RunWriter;
use super::{Entries, KeyType};
use crate::format::KeyRun;
use crate::scratch::Scratch;

/// This many runs within this factor of each other in size are merged.
const FAN_IN: usize = 4;
pub const MAX_FAN_IN: usize = 32;
const BLOCKS_AT_ONCE: usize = 16;

/// Committed runs, and one written to replace them.
pub struct RunMerge {
    inputs: Vec<KeyRun>,
    pub output: KeyRun,
}

impl RunMerge {
    /// Merges the smallest runs that are due, if any are.
    pub async fn if_due(scratch: &Scratch, runs: &[KeyRun], key_type: KeyType) -> Result<Option<Self>> {
        let tier = |run: &KeyRun| run.keys.max(1).ilog(FAN_IN as u64);
        let mut runs = runs.to_vec();
        runs.sort_by_key(tier);
        let Some(due) = runs.chunk_by(|a, b| tier(a) == tier(b)).find(|peers| peers.len() >= FAN_IN) else {
            return Ok(None);
        };
        let inputs = due[..due.len().min(MAX_FAN_IN)].to_vec();
        Ok(Some(Self { output: merge(scratch, &inputs, key_type).await?, inputs }))
    }

    /// Does nothing if another writer has merged one of the inputs meanwhile.
    pub fn apply(&self, runs: &mut Vec<KeyRun>) {
        if self.inputs.iter().all(|input| runs.contains(input)) {
            runs.retain(|run| !self.inputs.contains(run));
            runs.push(self.output);
        }
    }
}

/// Fails if two of the runs have one key.
pub async fn merge(scratch: &Scratch, runs: &[KeyRun], key_type: KeyType) -> Result<KeyRun> {
    let cursors = try_join_all(runs.iter().map(|run| Cursor::start(&scratch.table, *run))).await?;
    let mut cursors: BinaryHeap<Box<Cursor>> = cursors.into_iter().flatten().collect();
    let mut writer = RunWriter::new(scratch);
    while let Some(mut cursor) = cursors.pop() {
        if cursors.peek().is_some_and(|next| next.key() == cursor.key()) {
            return Err(key_type.repeated(cursor.key()));
        }
        if writer.push(cursor.key(), cursor.run.pointer.row_id_base + cursor.block.row(cursor.at))? {
            writer.end_block().await?;
        }
        cursor.at += 1;
        if cursor.at < cursor.block.len() || cursor.next_block().await? {
            cursors.push(cursor);
        }
    }
    writer.finish().await
}

/// Ordered so that the heap gives the lowest key first.
struct Cursor {
    run: Run,
    block: Entries,
    at: usize,
    ahead: VecDeque<Entries>,
    blocks_read: usize,
}

impl Cursor {
    async fn start(table: &Folder, run: KeyRun) -> Result<Option<Box<Self>>> {
        let run = Run::open(table, run).await?;
        let mut cursor =
            Box::new(Self { run, block: Entries::default(), at: 0, ahead: VecDeque::new(), blocks_read: 0 });
        Ok(cursor.next_block().await?.then_some(cursor))
    }

    async fn next_block(&mut self) -> Result<bool> {
        if self.ahead.is_empty() && self.blocks_read < self.run.block_count() {
            self.ahead = self.run.read_blocks(self.blocks_read, BLOCKS_AT_ONCE).await?.into();
            self.blocks_read += self.ahead.len();
        }
        (self.block, self.at) = (self.ahead.pop_front().unwrap_or_default(), 0);
        Ok(!self.block.is_empty())
    }

    fn key(&self) -> &[u8] {
        self.block.key(self.at)
    }
}

impl Ord for Cursor {
    fn cmp(&self, other: &Self) -> Ordering {
        other.key().cmp(self.key())
    }
}

impl PartialOrd for Cursor {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cursor {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Cursor {}
