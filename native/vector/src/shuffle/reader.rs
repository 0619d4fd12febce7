use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::Range;

use bytemuck::Zeroable;
use parking_lot::Mutex;
use tarn_runtime::{Error, Result, give_way, read_exact_at};
use tarn_store::checksum;

use super::{Piece, STEP_BYTES, runs};

/// A larger offsets file is read as each window needs it.
const MAX_PRELOAD_BYTES: usize = 256 << 20;

pub struct ShuffleReader {
    data: File,
    offsets: File,
    pub(super) preloaded: Option<Vec<Piece>>,
    groups: usize,
    partition_bytes: Vec<usize>,
    data_reads: Mutex<(usize, usize)>,
}

impl ShuffleReader {
    pub(super) fn new(
        data: File,
        offsets: File,
        groups: usize,
        partition_bytes: Vec<usize>,
    ) -> Result<Self> {
        let piece_count = groups * partition_bytes.len();
        let mut reader = Self {
            data,
            offsets,
            preloaded: None,
            groups,
            partition_bytes,
            data_reads: Mutex::default(),
        };
        if piece_count * size_of::<Piece>() <= MAX_PRELOAD_BYTES {
            reader.preloaded = Some(reader.read_pieces(0..piece_count)?);
        }
        Ok(reader)
    }

    pub fn partition_bytes(&self) -> &[usize] {
        &self.partition_bytes
    }

    pub fn windows(&self, window_bytes: usize) -> Vec<Range<usize>> {
        runs(&self.partition_bytes, window_bytes)
    }

    /// How many ranges of the data file have been read, and how many bytes.
    pub fn data_reads(&self) -> (usize, usize) {
        *self.data_reads.lock()
    }

    /// The records of each partition of a window, in the order that they were pushed.
    pub fn read(&self, window: Range<usize>) -> Result<Vec<Vec<u8>>> {
        let sizes = &self.partition_bytes[window.clone()];
        let mut partitions: Vec<Vec<u8>> = sizes
            .iter()
            .map(|bytes| Vec::with_capacity(*bytes))
            .collect();
        let mut span = Vec::new();
        for group in 0..self.groups {
            let first = group * self.partition_bytes.len();
            let pieces = self.pieces(first + window.start..first + window.end)?;
            let (Some(&Piece { start, .. }), Some(&Piece { end, .. })) =
                (pieces.first(), pieces.last())
            else {
                break;
            };
            if end - start > sizes.iter().sum::<usize>() as u64 {
                return Err(Error::corrupt("the shuffle's offsets reach past its data"));
            }
            span.resize((end - start) as usize, 0);
            if !span.is_empty() {
                for (step, offset) in span
                    .chunks_mut(STEP_BYTES)
                    .zip((start..).step_by(STEP_BYTES))
                {
                    give_way();
                    read_exact_at(&self.data, step, offset)
                        .map_err(|error| blame("data", error))?;
                }
                let mut reads = self.data_reads.lock();
                *reads = (reads.0 + 1, reads.1 + span.len());
            }
            for (piece, partition) in pieces.iter().zip(&mut partitions) {
                give_way();
                let records = &span[(piece.start - start) as usize..(piece.end - start) as usize];
                if checksum(records) != piece.checksum {
                    return Err(Error::corrupt("the shuffle's data fails its checksum"));
                }
                partition.extend_from_slice(records);
            }
        }
        Ok(partitions)
    }

    fn pieces(&self, range: Range<usize>) -> Result<Cow<'_, [Piece]>> {
        match &self.preloaded {
            Some(all) => Ok(Cow::Borrowed(&all[range])),
            None => self.read_pieces(range).map(Cow::Owned),
        }
    }

    fn read_pieces(&self, range: Range<usize>) -> Result<Vec<Piece>> {
        let mut pieces = vec![Piece::zeroed(); range.len()];
        let offset = (range.start * size_of::<Piece>()) as u64;
        read_exact_at(&self.offsets, bytemuck::cast_slice_mut(&mut pieces), offset)
            .map_err(|error| blame("offsets", error))?;
        let ascend = pieces.iter().all(|piece| piece.start <= piece.end);
        if !ascend || pieces.windows(2).any(|pair| pair[0].end != pair[1].start) {
            return Err(Error::corrupt("the shuffle's offsets are not monotonic"));
        }
        Ok(pieces)
    }
}

fn blame(file: &str, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            Error::corrupt(format_args!("the shuffle's {file} file is truncated"))
        }
        _ => Error::from(error).context(format_args!("the shuffle's {file} file")),
    }
}
