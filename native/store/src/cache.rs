//! One cache, with one byte budget, for everything immutable that a session has read.

use std::any::{Any, TypeId};
use std::sync::Arc;

use bytes::Bytes;
use moka::policy::EvictionPolicy;
use tarn_runtime::{Count, Error, Metrics, Result};

/// What an entry costs beyond its value: its key and the cache's own records.
const ENTRY_OVERHEAD_BYTES: usize = 320;

/// A value that the cache can hold.
pub trait Weigh: Send + Sync + 'static {
    fn heap_bytes(&self) -> usize;
}

impl Weigh for Bytes {
    fn heap_bytes(&self) -> usize {
        self.len()
    }
}

/// Tells apart the values cached for one object. Where an object's name may be used again, the slot
/// must come from its content.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot(pub u64, pub u64);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// The store's identity, credentials included.
    pub store: u128,
    pub path_hash: u128,
    pub slot: Slot,
}

#[derive(Clone)]
struct Entry {
    value: Arc<dyn Any + Send + Sync>,
    weight: u32,
}

pub(crate) struct Cache {
    entries: moka::future::Cache<(Key, TypeId), Entry>,
    pub budget_bytes: u64,
    metrics: Arc<Metrics>,
}

impl Cache {
    pub fn new(budget_bytes: u64, metrics: &Arc<Metrics>) -> Self {
        let entries = moka::future::Cache::builder()
            .max_capacity(budget_bytes)
            // A frequency filter would turn away each new generation until it had been read often.
            .eviction_policy(EvictionPolicy::lru())
            .weigher(|_, entry: &Entry| entry.weight)
            .build();
        Self {
            entries,
            budget_bytes,
            metrics: metrics.clone(),
        }
    }

    pub async fn peek<T: Weigh>(&self, key: Key) -> Option<Arc<T>> {
        let entry = self.entries.get(&(key, TypeId::of::<T>())).await?;
        self.metrics.add(Count::CacheHits, 1);
        entry.value.downcast().ok()
    }

    /// Of callers that race, one loads and the rest wait. If that one gives up, another loads. A
    /// failure reaches all who wait, and is not remembered.
    pub async fn get_or_load<T: Weigh>(
        &self,
        key: Key,
        load: impl Future<Output = Result<Arc<T>>>,
    ) -> Result<Arc<T>> {
        if let Some(value) = self.peek(key).await {
            return Ok(value);
        }
        let load = async {
            self.metrics.add(Count::CacheMisses, 1);
            let value = load.await?;
            let weight =
                u32::try_from(value.heap_bytes() + ENTRY_OVERHEAD_BYTES).unwrap_or(u32::MAX);
            Ok::<_, Error>(Entry { value, weight })
        };
        // Boxed so that a hit does not pay for moving the loader's large state around.
        let entry = Box::pin(self.entries.try_get_with((key, TypeId::of::<T>()), load)).await;
        let value = entry.map_err(Arc::unwrap_or_clone)?.value;
        value
            .downcast()
            .map_err(|_| Error::internal("a cache entry changed its type"))
    }

    pub async fn used_bytes(&self) -> u64 {
        self.entries.run_pending_tasks().await;
        self.entries.weighted_size()
    }

    pub async fn clear(&self) {
        self.entries.invalidate_all();
        self.entries.run_pending_tasks().await;
    }
}
