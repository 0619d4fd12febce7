use std::fmt;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, stream};
use tarn_runtime::{Error, Result};
use tarn_store::{Extent, Folder, Object, Slot, Weigh};

use crate::batch::batch_bytes;
use crate::format::{GenerationHead, GenerationName, Id, WalState};
use crate::frame;
use crate::keys::Entries;
use crate::schema::{Projection, TableSchema};
use crate::state::TableState;

pub const WAL: &str = "wal";
pub const PARALLEL_OPENS: usize = 16;
/// Most generations are smaller, and so take one request.
const FIRST_READ_BYTES: u64 = 256 << 10;
/// A generation's name holds the table's id and a random shard, so it never stands for other bytes.
const HEAD_SLOT: Slot = Slot(0, 0);

pub fn folder(table: &Folder, table_id: Id) -> Folder {
    table.child(&format!("{WAL}/{table_id}"))
}

pub fn epoch_folder_name(epoch: u64) -> String {
    format!("{epoch:012}")
}

impl GenerationName {
    pub fn object(&self, table: &Folder, table_id: Id) -> Object {
        table.object(&format!("{WAL}/{table_id}/{self}"))
    }

    /// From a name within the table's WAL [`folder`].
    pub fn parse(name: &str) -> Option<Self> {
        let (epoch, rest) = name.strip_suffix(".gen")?.split_once('/')?;
        let (shard, number) = rest.split_once('-')?;
        Some(Self { epoch: epoch.parse().ok()?, shard: shard.parse().ok()?, number: number.parse().ok()? })
    }

    pub fn is_in_shard_of(&self, other: &Self) -> bool {
        (self.epoch, self.shard) == (other.epoch, other.shard)
    }
}

impl fmt::Display for GenerationName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:012}/{}-{:012}.gen", self.epoch, self.shard, self.number)
    }
}

impl WalState {
    /// Whether no view of this version, or of a later one, has the generation.
    pub fn has_passed(&self, name: &GenerationName) -> bool {
        let covers =
            |position: &GenerationName| position.is_in_shard_of(name) && position.number >= name.number;
        name.epoch < self.oldest_epoch || self.positions.iter().any(covers)
    }
}

/// A generation's keys. Its rows are cached apart, so that holding many of these takes little memory.
pub struct Generation {
    /// Sorted, each with its row in the body.
    pub keys: Entries,
    object: Object,
    field_ids: Vec<u32>,
    body: Extent,
}

struct Body(RecordBatch);

impl Generation {
    pub fn encode(schema: &TableSchema, rows: &RecordBatch, keys: &Entries) -> Result<Bytes> {
        let mut writer = StreamWriter::try_new(Vec::new(), rows.schema_ref()).map_err(Error::internal)?;
        writer.write(rows).map_err(Error::internal)?;
        let body = writer.into_inner().map_err(Error::internal)?;
        let head = GenerationHead {
            field_ids: schema.stored.field_ids.clone(),
            keys: keys.to_block(),
            body: Extent::of(0, &body),
        };
        Ok([frame::encode(frame::GENERATION, &head), body].concat().into())
    }

    async fn open(object: Object) -> Result<Self> {
        let (generation @ Self { body, .. }, start) = Self::open_head(object).await?;
        if let Some(bytes) = start.get(body.range().start as usize..body.range().end as usize) {
            let rows = body.verify(bytes).and_then(|()| Body::decode(bytes));
            let rows = rows.map_err(|error| generation.object.blame(error))?;
            generation.object.memo(body.into(), ready(Ok(Arc::new(rows)))).await?;
        }
        Ok(generation)
    }

    /// Also gives the first bytes of the object, which often hold the body.
    pub(super) async fn open_head(object: Object) -> Result<(Self, Bytes)> {
        let blame = |error| object.blame(error);
        let mut start = object.read_prefix(FIRST_READ_BYTES).await?;
        let frame_bytes = frame::length(&start).map_err(blame)?;
        if frame_bytes > start.len() && start.len() as u64 == FIRST_READ_BYTES {
            start = object.read_prefix(frame_bytes as u64).await?;
        }
        let head = frame::decode::<GenerationHead>(frame::GENERATION, &start).map_err(blame)?.message;
        let body = Extent { offset: frame_bytes as u64 + head.body.offset, ..head.body };
        let keys = Entries::from_block(&head.keys).map_err(blame)?;
        Ok((Self { keys, field_ids: head.field_ids, body, object }, start))
    }

    pub fn size_bytes(&self) -> u64 {
        self.body.range().end
    }

    /// All rows, those that lost to another with their key included.
    pub async fn rows(&self, columns: &Projection) -> Result<RecordBatch> {
        let Body(stored) = &*self.object.cached(self.body, |bytes| Body::decode(&bytes)).await?;
        columns.adapt(&self.field_ids, stored).map_err(|error| self.object.blame(error))
    }
}

impl TableState {
    pub async fn cached_generation(&self, table_id: Id, name: GenerationName) -> Option<Arc<Generation>> {
        name.object(&self.folder, table_id).peek(HEAD_SLOT).await
    }

    /// In the order of `names`. Each is fetched once, however many threads ask.
    pub fn open_generations(
        &self,
        table_id: Id,
        names: Vec<GenerationName>,
    ) -> BoxStream<'_, Result<Arc<Generation>>> {
        let open = move |name: GenerationName| async move {
            let object = name.object(&self.folder, table_id);
            let load = async {
                self.session.generations_opened.fetch_add(1, Relaxed);
                Generation::open(object.clone()).await.map(Arc::new)
            };
            object.memo(HEAD_SLOT, load).await
        };
        stream::iter(names).map(open).buffered(PARALLEL_OPENS).boxed()
    }
}

impl Body {
    fn decode(bytes: &[u8]) -> Result<Self> {
        let batch = StreamReader::try_new(bytes, None).and_then(|mut reader| reader.next().transpose());
        batch.map_err(Error::corrupt)?.map(Self).ok_or_else(|| Error::corrupt("the generation has no rows"))
    }
}

impl Weigh for Generation {
    fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.keys.heap_bytes()
    }
}

impl Weigh for Body {
    fn heap_bytes(&self) -> usize {
        // Each column brings a field, an array and their padding.
        batch_bytes(&self.0) + 512 * self.0.num_columns()
    }
}
