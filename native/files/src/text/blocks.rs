//! Cuts a text into blocks of whole rows, which are parsed on all cores.

use std::collections::VecDeque;
use std::io::Read;

use futures::executor::block_on;
use tarn_runtime::{Compute, Error, Result};

use super::decode::unreadable;
use super::{CHUNK_BYTES, MAX_ROW_BYTES};

const READ_BYTES: u64 = 256 << 10;
const MAX_BLOCKS_AHEAD: usize = 32;
/// Only one very long row makes a block as large. No other block is held beside it.
const LARGE_BLOCK_BYTES: usize = 8 * CHUNK_BYTES;
const MAX_BLOCK_BYTES: usize = MAX_ROW_BYTES + CHUNK_BYTES;

/// Finds the ends of rows, much more quickly than they can be parsed. It need only be right for sound text, as long as
/// the parser fails on a block that ends in a wrong place.
pub trait Cutter {
    /// What the parser must know of the text before a block.
    type Start: Copy + Send + 'static;

    /// Goes on from where it stopped, and gives the end of the next row. `None` if it needs more text to tell.
    /// `block` has the text from the start of the current block on.
    fn next_end(&mut self, block: &[u8]) -> Option<usize>;

    /// Ends the current block, and says where it started.
    fn cut(&mut self, block: &[u8]) -> Self::Start;
}

pub struct Block<Start> {
    pub bytes: Vec<u8>,
    pub start: Start,
    pub is_first: bool,
    pub is_last: bool,
}

/// What is still known of a block once it is parsed.
#[derive(Clone, Copy)]
pub struct Extent {
    pub bytes: usize,
    pub is_first: bool,
}

impl<Start> Block<Start> {
    pub fn extent(&self) -> Extent {
        Extent {
            bytes: self.bytes.len(),
            is_first: self.is_first,
        }
    }
}

pub struct Blocks<R, C> {
    input: R,
    cutter: C,
    max_rows: usize,
    text: Vec<u8>,
    /// How much of `text` has been given out.
    given: usize,
    is_first: bool,
}

impl<R: Read, C: Cutter> Blocks<R, C> {
    pub fn new(input: R, cutter: C, max_rows: usize) -> Self {
        Self {
            input,
            cutter,
            max_rows,
            text: Vec::new(),
            given: 0,
            is_first: true,
        }
    }

    /// Runs `parse` on each block, and shows `take` the results in order. The first error in that order is the result.
    pub fn parse<T: Send + 'static>(
        mut self,
        compute: &Compute,
        parse: impl Fn(Block<C::Start>) -> Result<T> + Clone + Send + 'static,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let mut running = VecDeque::new();
        loop {
            let block = self.next_block();
            let goes_alone = block.as_ref().map_or(true, |block| {
                block.bytes.len() > LARGE_BLOCK_BYTES || block.is_first && block.is_last
            });
            let is_last = block.as_ref().map_or(true, |block| block.is_last);
            let (alone, beside_others) = if goes_alone {
                (Some(block), None)
            } else {
                (None, block.ok())
            };
            if let Some(block) = beside_others {
                let parse = parse.clone();
                running.push_back(compute.run(move || parse(block)));
            }
            let ahead = if goes_alone || is_last {
                0
            } else {
                MAX_BLOCKS_AHEAD.min(2 * compute.threads())
            };
            for parsed in running.drain(..running.len().saturating_sub(ahead)) {
                take(block_on(parsed)?)?;
            }
            if let Some(block) = alone {
                let block = block?;
                let is_cut_short = block.is_last && block.bytes.len() > MAX_BLOCK_BYTES;
                take(parse(block)?)?;
                if is_cut_short {
                    return Err(Error::invalid("over 1 GiB of it holds no row"));
                }
            }
            if is_last {
                return Ok(());
            }
        }
    }

    fn next_block(&mut self) -> Result<Block<C::Start>> {
        let mut rows = 0;
        let (length, is_last) = loop {
            let block = &self.text[self.given..];
            if let Some(end) = self.cutter.next_end(block) {
                rows += 1;
                if rows == self.max_rows || end >= CHUNK_BYTES {
                    break (end, false);
                }
            } else if block.len() > MAX_BLOCK_BYTES || self.read_more()? == 0 {
                // If the row is too long, the parser says so.
                break (self.text.len() - self.given, true);
            }
        };
        let bytes = if length > LARGE_BLOCK_BYTES {
            let rest = self.text.split_off(self.given + length);
            self.text.drain(..std::mem::take(&mut self.given));
            std::mem::replace(&mut self.text, rest)
        } else {
            self.given += length;
            self.text[self.given - length..self.given].to_vec()
        };
        let start = self.cutter.cut(&bytes);
        Ok(Block {
            bytes,
            start,
            is_first: std::mem::take(&mut self.is_first),
            is_last,
        })
    }

    fn read_more(&mut self) -> Result<usize> {
        self.text.drain(..std::mem::take(&mut self.given));
        if self.text.len() > LARGE_BLOCK_BYTES && self.text.capacity() < MAX_ROW_BYTES {
            // Memory that is never touched costs nothing, and growing step by step would leave copies behind.
            let _ = self.text.try_reserve_exact(MAX_ROW_BYTES);
        }
        (&mut self.input)
            .take(READ_BYTES)
            .read_to_end(&mut self.text)
            .map_err(unreadable)
    }
}
