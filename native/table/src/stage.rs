//! Writes a stream of rows as fragments and a key run, in memory that does not grow with the stream.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use arrow::array::{Array, AsArray, OffsetSizeTrait, RecordBatch};
use arrow::datatypes::DataType;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, TryStreamExt};
use tarn_runtime::{Result, start};

use crate::format::{File, FileKind, Fragment, KeyRun, Manifest};
use crate::fragment::encode;
use crate::keys::{NewKeys, SortedKeys};
use crate::schema::TableSchema;
use crate::scratch::Scratch;
use crate::state::TableState;

const FRAGMENT_BYTES: usize = if cfg!(test) { 256 << 10 } else { 64 << 20 };
const MAX_FRAGMENT_ROWS: usize = 4 << 20;
const MAX_FRAGMENTS_IN_FLIGHT: usize = 4;
/// Smaller fragments are encoded on the spot, so that they never wait behind an index build.
const SMALL_FRAGMENT_BYTES: usize = FRAGMENT_BYTES / 64;
/// What holding an array costs, however short it is.
const ARRAY_OVERHEAD_BYTES: usize = 256;

/// Written rows that no version has yet. Their ids count from 0.
pub struct Staged {
    fragments: Vec<Fragment>,
    pub rows: u64,
    pub keys: Option<SortedKeys>,
}

impl Staged {
    pub async fn write(
        state: &TableState,
        scratch: &Scratch,
        schema: &Arc<TableSchema>,
        batches: BoxStream<'_, Result<RecordBatch>>,
    ) -> Result<Self> {
        let mut stager = Stager {
            state,
            scratch,
            schema,
            held: Vec::new(),
            held_bytes: 0,
            held_rows: 0,
            rows: 0,
            in_flight: VecDeque::new(),
            fragments: Vec::new(),
        };
        let mut keys = stager.consume(batches).await;
        // Even after a failure: a PUT that was merely dropped could land after the clean-up.
        while !stager.in_flight.is_empty() {
            let landed = stager.land_one().await;
            keys = keys.and_then(|keys| landed.map(|()| keys));
        }
        Ok(Self { keys: keys?, fragments: stager.fragments, rows: stager.rows })
    }

    /// Gives the rows the manifest's next ids.
    pub fn add_to(&self, manifest: &mut Manifest) {
        let base = manifest.next_row_id;
        let placed =
            |fragment: &Fragment| Fragment { first_row_id: base + fragment.first_row_id, ..*fragment };
        manifest.content.fragments.extend(self.fragments.iter().map(placed));
        manifest
            .content
            .key_runs
            .extend(self.keys.iter().map(|keys| KeyRun { row_id_base: base, ..keys.run }));
        manifest.next_row_id += self.rows;
    }
}

struct Stager<'a> {
    state: &'a TableState,
    scratch: &'a Scratch,
    schema: &'a Arc<TableSchema>,
    held: Vec<RecordBatch>,
    held_bytes: usize,
    held_rows: usize,
    /// In fragments that have been started.
    rows: u64,
    in_flight: VecDeque<BoxFuture<'static, Result<Fragment>>>,
    fragments: Vec<Fragment>,
}

impl Stager<'_> {
    async fn consume(
        &mut self,
        mut batches: BoxStream<'_, Result<RecordBatch>>,
    ) -> Result<Option<SortedKeys>> {
        let mut keys = self.schema.key().ok().map(|(position, key_type)| (position, NewKeys::new(key_type)));
        while let Some(batch) = batches.try_next().await? {
            let mut rest = self.schema.conform(&batch)?;
            while rest.num_rows() > 0 {
                let piece = self.fitting_piece(&rest);
                rest = rest.slice(piece.num_rows(), rest.num_rows() - piece.num_rows());
                if let Some((position, keys)) = &mut keys {
                    keys.add(self.scratch, piece.column(*position), self.rows + self.held_rows as u64)
                        .await?;
                }
                self.held_bytes += batch_bytes(&piece) + ARRAY_OVERHEAD_BYTES * piece.num_columns();
                self.held_rows += piece.num_rows();
                self.held.push(piece);
                if rest.num_rows() > 0
                    || self.held_bytes >= FRAGMENT_BYTES
                    || self.held_rows == MAX_FRAGMENT_ROWS
                {
                    self.start_fragment().await?;
                }
            }
        }
        if self.held_rows > 0 {
            self.start_fragment().await?;
        }
        match keys {
            Some((_, keys)) => keys.finish(self.scratch).await,
            None => Ok(None),
        }
    }

    /// As much of the batch as the fragment has room for, and at least one row.
    fn fitting_piece(&self, batch: &RecordBatch) -> RecordBatch {
        let room_bytes = FRAGMENT_BYTES - self.held_bytes;
        let mut piece = batch.slice(0, batch.num_rows().min(MAX_FRAGMENT_ROWS - self.held_rows));
        while piece.num_rows() > 1 && batch_bytes(&piece) > room_bytes {
            piece = piece.slice(0, (piece.num_rows() * room_bytes / batch_bytes(&piece)).max(1));
        }
        piece
    }

    async fn start_fragment(&mut self) -> Result<()> {
        let compute = self.state.session.compute.clone();
        if self.in_flight.len() >= MAX_FRAGMENTS_IN_FLIGHT.min(compute.threads() + 1) {
            self.land_one().await?;
        }
        let (batches, bytes, rows) =
            (mem::take(&mut self.held), mem::take(&mut self.held_bytes), mem::take(&mut self.held_rows));
        let (first_row_id, schema) = (self.rows, self.schema.clone());
        self.rows += rows as u64;
        let (id, object) = self.scratch.new_file(FileKind::Fragment);
        let encode = move || encode(&schema, &batches, bytes);
        // The rows, a column of the file, and the file. The task frees it without waiting for this one.
        let memory =
            if bytes > SMALL_FRAGMENT_BYTES { Some(compute.reserve(3 * bytes).await?) } else { None };
        let write = async move {
            let (content, head) = if memory.is_some() { compute.run(encode).await? } else { encode()? };
            let file = File { id, size_bytes: content.len() as u64, head };
            object.put(content).await?;
            drop(memory);
            Ok(Fragment { file, first_row_id, rows: rows as u32 })
        };
        self.in_flight.push_back(start(write).boxed());
        Ok(())
    }

    async fn land_one(&mut self) -> Result<()> {
        if let Some(oldest) = self.in_flight.pop_front() {
            self.fragments.push(oldest.await?);
        }
        Ok(())
    }
}

/// The size of the values that a batch shows, which for a slice is less than the buffers that it holds.
pub fn batch_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|array| array_bytes(array)).sum()
}

fn array_bytes(array: &dyn Array) -> usize {
    fn list_bytes<O: OffsetSizeTrait>(offsets: &[O], items: &dyn Array) -> usize {
        let (start, end) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
        size_of_val(offsets) + array_bytes(&items.slice(start, end - start))
    }
    match array.data_type() {
        DataType::List(_) => list_bytes(array.as_list::<i32>().offsets(), array.as_list::<i32>().values()),
        DataType::LargeList(_) => {
            list_bytes(array.as_list::<i64>().offsets(), array.as_list::<i64>().values())
        }
        DataType::Map(..) => list_bytes(array.as_map().offsets(), array.as_map().entries()),
        DataType::FixedSizeList(..) => array_bytes(array.as_fixed_size_list().values()),
        DataType::Struct(_) => array.as_struct().columns().iter().map(|child| array_bytes(child)).sum(),
        _ => array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_buffer_memory_size()),
    }
}
