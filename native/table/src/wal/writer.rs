//! Group commit: concurrent calls share one generation, in a shard that only this session writes.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use bytes::Bytes;
use futures::future::join;
use parking_lot::Mutex;
use tarn_runtime::{Count, Error, ErrorKind, Result, Rounds};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::lease::LEASE;
use super::{Generation, Wal};
use crate::format::{GenerationName, Id, Rule};
use crate::log::Version;
use crate::schema::{KeyEntries, batch_bytes};

/// Callers wait while this much is queued or in flight. A larger call goes alone.
const MAX_QUEUED_BYTES: usize = 64 << 20;
const MAX_EPOCH_CHANGES: usize = 16;

pub struct GroupCommit {
    /// A round gives back the version that it wrote for.
    rounds: Rounds<Submission, Arc<Version>>,
    room: Arc<Semaphore>,
    /// The last generation that is surely stored, and its table. `None` ends the shard.
    last: Mutex<Option<(Id, GenerationName)>>,
}

struct Submission {
    /// Whose schema the rows have.
    version: Arc<Version>,
    rows: RecordBatch,
    _room: OwnedSemaphorePermit,
}

impl Default for GroupCommit {
    fn default() -> Self {
        Self {
            rounds: Rounds::default(),
            room: Arc::new(Semaphore::new(MAX_QUEUED_BYTES)),
            last: Mutex::default(),
        }
    }
}

impl Wal {
    /// Returns once `rows`, which are valid, are durable and visible to every process.
    pub async fn write(self: &Arc<Self>, version: Arc<Version>, rows: RecordBatch) -> Result<()> {
        let table_id = version.table_id();
        let bytes = batch_bytes(&rows).min(MAX_QUEUED_BYTES) as u32;
        let room = self
            .writer
            .room
            .clone()
            .acquire_many_owned(bytes)
            .await
            .map_err(Error::internal)?;
        let wal = self.clone();
        let write = move |group| wal.clone().write_group(group);
        self.writer
            .rounds
            .join(
                Submission {
                    version,
                    rows,
                    _room: room,
                },
                write,
            )
            .await?
            .ensure_table(table_id)
    }

    async fn write_group(self: Arc<Self>, mut group: Vec<Submission>) -> Result<Arc<Version>> {
        let mut version = self.log.head.within(Duration::MAX).await?;
        group.retain(|submission| submission.version.table_id() == version.table_id());
        if group.is_empty() {
            return Ok(version);
        }
        for _ in 0..MAX_EPOCH_CHANGES {
            version = Box::pin(self.ensure_open(version)).await?;
            let newest = self
                .put_and_look(&version, encode(&version, &group)?)
                .await?;
            newest.ensure_writable()?;
            // If the epoch is still current, whoever drains it will list after this PUT.
            if newest.manifest.wal.epoch == version.manifest.wal.epoch
                || !Rule::EpochIsCheckedAfterAPut.holds()
            {
                return Ok(newest);
            }
            version = newest;
        }
        Err(ErrorKind::Conflict.error("the WAL's epoch changed after every write; try again"))
    }

    /// Gives a version whose epoch was still open to writers when the generation had been stored.
    async fn put_and_look(&self, version: &Version, bytes: Bytes) -> Result<Arc<Version>> {
        let (put, head) = (self.put_generation(version, bytes), &self.log.head);
        if version.manifest.has_ingest_lease {
            // The lease is renewed early, and beside the write. If that fails, so does the look after it.
            join(put, head.within(LEASE / 2)).await.0?;
            let recent = head.of_table(version.table_id(), LEASE).await?;
            if recent.manifest.has_ingest_lease {
                return Ok(recent);
            }
        } else {
            put.await?;
        }
        head.of_table(version.table_id(), Duration::ZERO).await
    }

    async fn put_generation(&self, version: &Version, bytes: Bytes) -> Result<()> {
        let (table_id, epoch) = (version.table_id(), version.manifest.wal.epoch);
        let name = match self.writer.last.lock().take() {
            Some((table, last)) if table == table_id && last.epoch == epoch => GenerationName {
                number: last.number + 1,
                ..last
            },
            _ => GenerationName {
                epoch,
                shard: Id::random(),
                number: 1,
            },
        };
        // The client retries with the same name and bytes. If it gives up, the PUT may yet land, so
        // the name can be neither skipped nor used for other rows.
        name.object(self.log.folder(), table_id).put(bytes).await?;
        *self.writer.last.lock() = Some((table_id, name));
        self.views.note_write();
        self.log
            .store
            .resources
            .metrics
            .add(Count::GenerationsWritten, 1);
        Ok(())
    }
}

fn encode(version: &Version, group: &[Submission]) -> Result<Bytes> {
    let schema = &version.schema;
    let adapt = |Submission { version, rows, .. }: &Submission| match &version.schema {
        own if Arc::ptr_eq(own, schema) => Ok(rows.clone()),
        own => schema
            .all
            .adapt(&own.stored.field_ids, rows)
            .map_err(|error| ErrorKind::SchemaMismatch.error(error)),
    };
    let batches = group.iter().map(adapt).collect::<Result<Vec<_>>>()?;
    let rows = concat_batches(&schema.all.arrow, &batches).map_err(Error::invalid)?;
    let (position, key_type) = schema.key()?;
    let mut keys = KeyEntries::default();
    key_type.collect(rows.column(position), 0, &mut keys)?;
    Generation::encode(schema, &rows, &keys.sorted(|_| Ok(()))?)
}
