//! Cuts a stream of rows into fragments, which are encoded on the pool and stored a few at a time.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::FutureExt;
use futures::future::BoxFuture;
use tarn_runtime::{Compute, Error, Result, start};

use super::Loans;
use super::encode::encode;
use crate::data::{NewFiles, RowSet};
use crate::format::{FileKind, Fragment, Id};
use crate::schema::{MAX_ROW_BYTES, TableSchema, batch_bytes, take_fitting};

const MAX_FRAGMENT_BYTES: usize = if cfg!(test) { 256 << 10 } else { 40 << 20 };
pub const MAX_FRAGMENT_ROWS: usize = 4 << 20;
/// Fragments that a write holds at once: the one that it fills, and those that are being encoded or stored.
const MAX_HELD: usize = 5;
/// Smaller fragments are encoded on the spot, so that they never wait behind an index build.
const SMALL_BYTES: usize = MAX_FRAGMENT_BYTES / 64;
/// What holding an array costs, however short it is.
const ARRAY_OVERHEAD_BYTES: usize = 256;

/// What the rows of a full fragment take in memory. A write holds several, and as much in keys.
pub fn fragment_bytes(compute: &Compute) -> usize {
    MAX_FRAGMENT_BYTES.min(compute.budget_bytes() / 16).max(1)
}

/// Encodes a few rows as a fragment for a manifest to hold.
pub fn hold_fragment(
    id: Id,
    schema: &TableSchema,
    rows: Vec<RecordBatch>,
    row_ids: &RowSet,
    loans: &Loans,
) -> Result<Fragment> {
    let (pieces, mut fragment) = encode(schema, rows, row_ids, loans)?;
    fragment.file.id = id;
    fragment.file.held = pieces.concat().into();
    Ok(fragment)
}

pub struct FragmentWriter {
    compute: Compute,
    new_files: NewFiles,
    schema: Arc<TableSchema>,
    held: Held,
    in_flight: VecDeque<BoxFuture<'static, Result<Fragment>>>,
    fragments: Vec<Fragment>,
}

#[derive(Default)]
struct Held {
    batches: Vec<RecordBatch>,
    row_ids: RowSet,
    loans: Loans,
    rows: usize,
    /// Borrowed values count too, since a reader holds them.
    bytes: usize,
}

/// The ids of a batch's rows, which rise.
#[derive(Clone, Copy)]
pub enum RowIds<'a> {
    From(u64),
    Each(&'a [u64]),
}

impl FragmentWriter {
    pub fn new(new_files: &NewFiles, schema: &Arc<TableSchema>) -> Self {
        Self {
            compute: new_files.store.resources.compute.clone(),
            new_files: new_files.clone(),
            schema: schema.clone(),
            held: Held::default(),
            in_flight: VecDeque::new(),
            fragments: Vec::new(),
        }
    }

    /// `rows` have the table's schema.
    pub async fn push(
        &mut self,
        rows: RecordBatch,
        row_ids: RowIds<'_>,
        mut loans: Loans,
    ) -> Result<()> {
        let mut rest = loans.blank_in(rows, &self.schema)?;
        let (full_bytes, mut done) = (fragment_bytes(&self.compute), 0);
        while rest.num_rows() > 0 {
            if self.in_flight.len() >= self.max_held() {
                self.land_one().await?;
            }
            let held = &mut self.held;
            let room_bytes = full_bytes - held.bytes;
            let max_rows = (MAX_FRAGMENT_ROWS - held.rows).min(loans.rows_within(room_bytes));
            let piece = take_fitting(&mut rest, max_rows, room_bytes);
            let borrowed = loans.take_front(piece.num_rows());
            let (end, bytes) = (
                done + piece.num_rows(),
                batch_bytes(&piece) + borrowed.bytes(),
            );
            // Rows that have their ids are stored already, and a compaction must take them as they are.
            if bytes > MAX_ROW_BYTES && matches!(row_ids, RowIds::From(_)) {
                let most = MAX_ROW_BYTES >> 20;
                return Err(Error::invalid(format_args!(
                    "a row takes at most {most} MiB, and one has {bytes} bytes"
                )));
            }
            match row_ids {
                RowIds::From(first) => held
                    .row_ids
                    .0
                    .insert_range(first + done as u64..first + end as u64),
                RowIds::Each(ids) => held
                    .row_ids
                    .0
                    .append(ids[done..end].to_vec())
                    .map_err(Error::corrupt)?,
            };
            done = end;
            held.bytes += bytes + ARRAY_OVERHEAD_BYTES * piece.num_columns();
            held.loans.append(held.rows, borrowed);
            held.rows += piece.num_rows();
            held.batches.push(piece);
            if rest.num_rows() > 0 || held.bytes >= full_bytes || held.rows == MAX_FRAGMENT_ROWS {
                self.cut().await?;
            }
        }
        Ok(())
    }

    /// Ends the fragment, if one is begun.
    pub async fn cut(&mut self) -> Result<()> {
        if self.held.rows == 0 {
            return Ok(());
        }
        let Held {
            batches,
            row_ids,
            loans,
            bytes,
            ..
        } = mem::take(&mut self.held);
        let (compute, schema) = (self.compute.clone(), self.schema.clone());
        if !loans.0.is_empty() {
            self.new_files.note_loans();
        }
        let bytes = bytes - loans.bytes();
        let encode = move || encode(&schema, batches, &row_ids, &loans);
        // The rows, their pages and their copy by row. The task frees it without waiting for this one.
        let memory = if bytes > SMALL_BYTES {
            Some(compute.reserve(3 * bytes).await?)
        } else {
            None
        };
        let (id, object) = self.new_files.new_file(FileKind::Fragment);
        let new_files = self.new_files.clone();
        let write = async move {
            let (content, mut fragment) = if memory.is_some() {
                compute.run(encode).await?
            } else {
                encode()?
            };
            new_files
                .upload(id, async move {
                    object.put_pieces(content).await.map(|()| drop(memory))
                })
                .await?;
            fragment.file.id = id;
            Ok(fragment)
        };
        self.in_flight.push_back(start(write).boxed());
        Ok(())
    }

    /// Waits for the fragments that have been cut.
    pub async fn finish(mut self) -> Result<Vec<Fragment>> {
        while !self.in_flight.is_empty() {
            self.land_one().await?;
        }
        Ok(self.fragments)
    }

    /// One for each core. On a remote store another is on its way meanwhile.
    fn max_held(&self) -> usize {
        let uploading = usize::from(self.new_files.folder().is_remote());
        MAX_HELD.min(self.compute.threads().max(2) + uploading)
    }

    async fn land_one(&mut self) -> Result<()> {
        if let Some(oldest) = self.in_flight.pop_front() {
            self.fragments.push(oldest.await?);
        }
        Ok(())
    }
}
