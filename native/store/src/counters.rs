use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// The traffic of all of one registry's stores.
#[derive(Default)]
pub(crate) struct Traffic {
    pub requests: Counter,
    pub bytes_read: Counter,
    pub bytes_written: Counter,
}

#[derive(Clone, Copy, Debug)]
pub struct StoreStats {
    pub stores_built: u64,
    pub store_hits: u64,
    pub active_stores: u64,
    /// Calls to a store. The HTTP client's own retries are not counted.
    pub requests: u64,
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub cache_hits: u64,
    pub cache_misses: u64,
    pub cache_bytes: u64,
}
