use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tarn_runtime::{Error, ErrorKind, Result, give_way};
use tarn_store::checksum;

use super::{Piece, STEP_BYTES, ShuffleReader};

/// Records of one size, and the partition of each.
pub struct Records {
    pub partitions: Vec<u32>,
    pub bytes: Vec<u8>,
}

pub struct ShuffleWriter {
    pub(super) data: File,
    pub(super) offsets: File,
    folder: PathBuf,
    record_bytes: usize,
    group_bytes: usize,
    held: Vec<Records>,
    held_bytes: usize,
    written_bytes: u64,
    groups: usize,
    partition_bytes: Vec<usize>,
}

impl ShuffleWriter {
    pub fn new(
        folder: &Path,
        partitions: usize,
        record_bytes: usize,
        group_bytes: usize,
    ) -> Result<Self> {
        let spill_file =
            || tempfile::tempfile_in(folder).map_err(|error| cannot_spill(folder, error));
        Ok(Self {
            data: spill_file()?,
            offsets: spill_file()?,
            folder: folder.to_owned(),
            record_bytes,
            group_bytes,
            held: Vec::new(),
            held_bytes: 0,
            written_bytes: 0,
            groups: 0,
            partition_bytes: vec![0; partitions],
        })
    }

    pub fn push(&mut self, records: Records) -> Result<()> {
        self.held_bytes += records.bytes.len();
        self.held.push(records);
        if self.held_bytes >= self.group_bytes {
            self.flush()
                .map_err(|error| cannot_spill(&self.folder, error))?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<ShuffleReader> {
        if self.held_bytes > 0 {
            self.flush()
                .map_err(|error| cannot_spill(&self.folder, error))?;
        }
        ShuffleReader::new(self.data, self.offsets, self.groups, self.partition_bytes)
    }

    /// A counting sort.
    fn flush(&mut self) -> io::Result<()> {
        let mut cursors = vec![0; self.partition_bytes.len()];
        for &partition in self.held.iter().flat_map(|records| &records.partitions) {
            cursors[partition as usize] += self.record_bytes;
        }
        let mut start = 0;
        for (cursor, total) in cursors.iter_mut().zip(&mut self.partition_bytes) {
            *total += *cursor;
            (*cursor, start) = (start, start + *cursor);
        }
        let mut group = vec![0; self.held_bytes];
        for records in self.held.drain(..) {
            give_way();
            for (record, partition) in records
                .bytes
                .chunks_exact(self.record_bytes)
                .zip(records.partitions)
            {
                let cursor = &mut cursors[partition as usize];
                group[*cursor..][..record.len()].copy_from_slice(record);
                *cursor += record.len();
            }
        }

        let starts = std::iter::once(&0).chain(&cursors);
        let piece = |(&start, &end): (&usize, &usize)| {
            give_way();
            Piece {
                start: self.written_bytes + start as u64,
                end: self.written_bytes + end as u64,
                checksum: checksum(&group[start..end]),
            }
        };
        let pieces: Vec<Piece> = starts.zip(&cursors).map(piece).collect();
        self.offsets.write_all(bytemuck::cast_slice(&pieces))?;
        for step in group.chunks(STEP_BYTES) {
            give_way();
            self.data.write_all(step)?;
        }
        self.written_bytes += group.len() as u64;
        self.groups += 1;
        self.held_bytes = 0;
        Ok(())
    }
}

fn cannot_spill(folder: &Path, error: io::Error) -> Error {
    ErrorKind::Storage.error(format_args!(
        "cannot spill to {}: {error}",
        folder.display()
    ))
}
