//! Sorts records by partition through two files, however many partitions there are.
//!
//! The *data file* is a sequence of flush groups, each sorted by partition. The *offsets file* has a
//! [`Piece`] for each group and partition. A window of neighbouring partitions is so one range of each
//! group. Both files have no name, so nothing is left behind even by a killed process.

mod reader;
#[cfg(test)]
mod tests;
mod writer;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
pub use reader::ShuffleReader;
pub use writer::{Records, ShuffleWriter};

/// The records of one partition in one group.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Piece {
    start: u64,
    end: u64,
    checksum: u64,
}

/// Cuts partitions into runs whose sizes add up to `most` at most. A larger partition is a run alone.
pub(crate) fn runs(sizes: &[usize], most: usize) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut filled = 0;
    for (partition, size) in sizes.iter().enumerate() {
        filled += size;
        match runs.last_mut() {
            Some(run) if filled <= most => run.end += 1,
            _ => {
                runs.push(partition..partition + 1);
                filled = *size;
            }
        }
    }
    runs
}

/// The files are read and written in such steps, between which other threads get a turn.
const STEP_BYTES: usize = 512 << 10;
