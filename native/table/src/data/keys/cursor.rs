//! Reads several runs as one, in key order.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

use futures::future::try_join_all;
use tarn_runtime::Result;
use tarn_store::Folder;

use super::Run;
use crate::data::DeletedRows;
use crate::format::KeyRun;
use crate::schema::KeyEntries;

const BLOCKS_AT_ONCE: usize = 16;

pub struct Cursors<'a> {
    heap: BinaryHeap<Box<Cursor>>,
    deleted: &'a DeletedRows,
}

impl<'a> Cursors<'a> {
    pub async fn start(table: &Folder, runs: &[KeyRun], deleted: &'a DeletedRows) -> Result<Self> {
        let cursors =
            try_join_all(runs.iter().map(|run| Cursor::start(table, run.clone()))).await?;
        Ok(Self {
            heap: cursors.into_iter().flatten().collect(),
            deleted,
        })
    }

    /// Shows `visit` the next entries of live rows, until it returns true. Gives false once there are no more.
    pub async fn visit(
        &mut self,
        mut visit: impl FnMut(&[u8], u64) -> Result<bool>,
    ) -> Result<bool> {
        while let Some(mut cursor) = self.heap.pop() {
            let mut is_enough = false;
            // It goes on without the heap while it has the lowest key.
            loop {
                let row_id = cursor.run.pointer.row_id_base + cursor.block.row(cursor.at);
                if !self.deleted.contains(row_id) {
                    is_enough = visit(cursor.key(), row_id)?;
                }
                cursor.at += 1;
                if cursor.at == cursor.block.len() && !cursor.next_block().await? {
                    break;
                }
                if let Some(mut next) = self
                    .heap
                    .peek_mut()
                    .filter(|next| next.key() < cursor.key())
                {
                    std::mem::swap(&mut *next, &mut cursor);
                }
                if is_enough {
                    self.heap.push(cursor);
                    break;
                }
            }
            if is_enough {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Ordered so that the heap gives the lowest key first.
struct Cursor {
    run: Run,
    block: KeyEntries,
    at: usize,
    ahead: VecDeque<KeyEntries>,
    blocks_read: usize,
}

impl Cursor {
    async fn start(table: &Folder, run: KeyRun) -> Result<Option<Box<Self>>> {
        let run = Run::open(table, run).await?;
        let mut cursor = Box::new(Self {
            run,
            block: KeyEntries::default(),
            at: 0,
            ahead: VecDeque::new(),
            blocks_read: 0,
        });
        Ok(cursor.next_block().await?.then_some(cursor))
    }

    async fn next_block(&mut self) -> Result<bool> {
        if self.ahead.is_empty() && self.blocks_read < self.run.block_count() {
            self.ahead = self
                .run
                .read_blocks(self.blocks_read, BLOCKS_AT_ONCE)
                .await?
                .into();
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
