//! The second cache tier, which outlives a process and which processes share. It is never trusted: its reader
//! checks each entry against the table's own checksum, and any trouble is a miss.

mod disk;
mod remote;

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tarn_runtime::{Count, Error, ErrorKind, Latency, Metrics, Result, io_runtime};
use tokio::sync::Semaphore;

use crate::options::Storage;
use crate::services::{Reach, Shared};

const READ_TIMEOUT: Duration = Duration::from_secs(2);
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);
/// After a failure the tier is left alone this long, so that few calls pay for it.
const PAUSE: Duration = Duration::from_secs(10);
/// Writes that wait take at most this much. A larger entry is not kept.
const QUEUE_BYTES: u32 = 64 << 20;
const MIN_WRITE_BYTES: usize = 16 << 10;

#[async_trait]
trait Place: Send + Sync {
    async fn get(&self, key: u128) -> Result<Option<Bytes>>;

    async fn put(&self, key: u128, bytes: Bytes) -> Result<()>;
}

pub struct SecondTier {
    place: Box<dyn Place>,
    /// Apart, since a cache that is full can still be read.
    reads: Pause,
    writes: Pause,
    queue: Arc<Semaphore>,
    metrics: Arc<Metrics>,
}

#[derive(Default)]
struct Pause(Mutex<Option<Instant>>);

impl SecondTier {
    /// `budget_bytes` bounds a local folder. Any other place keeps its own size.
    pub fn new(
        uri: &str,
        storage: &Storage,
        budget_bytes: u64,
        shared: &Arc<Shared>,
    ) -> Result<Self> {
        let (location, storage) = remote::parse(uri, storage)?;
        let place: Box<dyn Place> = match location.service.reach() {
            Reach::Local => Box::new(disk::Disk::new(
                format!("/{}", location.prefix).into(),
                budget_bytes,
            )),
            _ => Box::new(remote::Remote::new(location, &storage, shared)?),
        };
        let (reads, writes) = Default::default();
        Ok(Self {
            place,
            reads,
            writes,
            queue: Arc::new(Semaphore::new(QUEUE_BYTES as usize)),
            metrics: shared.network.metrics.clone(),
        })
    }

    pub async fn get<T>(&self, key: u128, decode: impl FnOnce(&Bytes) -> Option<T>) -> Option<T> {
        let mut found = None;
        if !self.reads.is_on() {
            let _timer = self.metrics.time(Latency::SecondCacheRead);
            found = self
                .attempt(&self.reads, READ_TIMEOUT, self.place.get(key))
                .await
                .flatten();
        }
        let (count, value) = match found.map(|bytes| decode(&bytes)) {
            Some(Some(value)) => (Count::SecondCacheHits, Some(value)),
            Some(None) => (Count::SecondCacheFailures, None),
            None => (Count::SecondCacheMisses, None),
        };
        self.metrics.add(count, 1);
        value
    }

    /// Writes in the background. It waits only while the queue is full, and so at most for one write's timeout.
    pub async fn put(self: &Arc<Self>, key: u128, bytes: Bytes) {
        let is_wanted = || !self.reads.is_on() && !self.writes.is_on();
        if bytes.len() > QUEUE_BYTES as usize || !is_wanted() {
            return;
        }
        let room = self
            .queue
            .clone()
            .acquire_many_owned(bytes.len().max(MIN_WRITE_BYTES) as u32)
            .await;
        if let (Ok(runtime), true) = (io_runtime(), is_wanted()) {
            // It may be a slice of a much larger answer.
            let (tier, bytes) = (self.clone(), Bytes::copy_from_slice(&bytes));
            runtime.spawn(async move {
                (
                    tier.attempt(&tier.writes, WRITE_TIMEOUT, tier.place.put(key, bytes))
                        .await,
                    drop(room),
                )
            });
        }
    }

    /// Waits for the writes that are under way.
    pub async fn flush(&self) {
        let _ = self.queue.acquire_many(QUEUE_BYTES).await;
    }

    async fn attempt<T>(
        &self,
        pause: &Pause,
        timeout: Duration,
        call: impl Future<Output = Result<T>>,
    ) -> Option<T> {
        let late = |_| {
            Err::<T, Error>(ErrorKind::Timeout.error(format_args!("no answer within {timeout:?}")))
        };
        let outcome = tokio::time::timeout(timeout, call)
            .await
            .unwrap_or_else(late);
        if let Err(error) = &outcome {
            self.metrics.add(Count::SecondCacheFailures, 1);
            if pause.begin() {
                tracing::warn!("the second cache failed, and is left alone for {PAUSE:?}: {error}");
            }
        }
        outcome.ok()
    }
}

impl Pause {
    fn is_on(&self) -> bool {
        self.0.lock().is_some_and(|since| since.elapsed() < PAUSE)
    }

    /// False if it was on already.
    fn begin(&self) -> bool {
        self.0
            .lock()
            .replace(Instant::now())
            .is_none_or(|since| since.elapsed() >= PAUSE)
    }
}

/// Spread over 256 folders.
fn name_of(key: u128) -> String {
    format!("{:02x}/{key:032x}", key >> 120)
}
