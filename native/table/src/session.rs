use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tarn_runtime::{
    Compute, ErrorKind, Instant, Latencies, Latency, Metrics, Result, Tidying, memory_limit_bytes,
};
use tarn_store::{FolderId, Registry, Storage, StoreLimits, without_secrets};
use tarn_vector::Scheduler;

use crate::state::TableState;
use crate::{Batches, OpenOptions, Table};

/// How many tables that nobody has open are remembered, and for how long.
const MAX_IDLE_TABLES: usize = 1024;
const IDLE_EXPIRY: Duration = Duration::from_secs(30 * 60);

#[derive(Clone)]
pub struct SessionOptions {
    pub stores: StoreLimits,
    /// Whether lookups keep the data pages that they fetch from a remote store.
    pub cache_data: bool,
    pub memory_budget_bytes: usize,
    pub cpu_threads: usize,
    pub spill_dir: PathBuf,
    pub auto_merge: bool,
    pub records_latencies: bool,
}

impl SessionOptions {
    /// The cache and the budget each take a quarter of the memory that is left beside a heap of this size.
    pub fn beside_heap(heap_bytes: u64) -> Self {
        let share_bytes = (memory_limit_bytes().unwrap_or(u64::MAX).saturating_sub(heap_bytes) / 4)
            .clamp(32 << 20, 1 << 30);
        Self {
            stores: StoreLimits {
                cache_bytes: share_bytes,
                second_cache: None,
                second_cache_bytes: 10 << 30,
                max_requests: 256,
                stand_in: None,
            },
            cache_data: true,
            memory_budget_bytes: share_bytes as usize,
            cpu_threads: std::thread::available_parallelism().map_or(1, usize::from),
            spill_dir: std::env::temp_dir(),
            auto_merge: true,
            records_latencies: true,
        }
    }
}

pub struct SessionStats {
    pub counts: Vec<(&'static str, u64)>,
    pub gauges: Vec<(&'static str, u64)>,
    pub latencies: Vec<Latencies>,
}

/// Owns the stores, the caches, the CPU pool and the memory budget, and what is known of each table.
pub struct Session {
    pub(crate) stores: Registry,
    tables: Mutex<HashMap<FolderId, (Arc<TableState>, Instant)>>,
    pub(crate) resources: Arc<Resources>,
}

/// The part of a session that its tables use.
pub(crate) struct Resources {
    pub compute: Compute,
    pub scheduler: Scheduler,
    pub metrics: Arc<Metrics>,
    pub cache_data: bool,
    pub auto_merge: AtomicBool,
    pub tidying: Tidying,
    closed: AtomicBool,
}

impl Resources {
    pub fn ensure_open(&self) -> Result<()> {
        if self.closed.load(Relaxed) { Err(ErrorKind::Closed.error("the session is closed")) } else { Ok(()) }
    }
}

impl Session {
    pub fn new(options: SessionOptions) -> Result<Arc<Self>> {
        let metrics = Arc::new(if options.records_latencies { Metrics::timed() } else { Metrics::untimed() });
        let compute = Compute::new(
            options.cpu_threads,
            options.memory_budget_bytes,
            options.spill_dir,
            metrics.clone(),
        );
        let stores = Registry::new(&options.stores, &metrics)?;
        let resources = Resources {
            scheduler: Scheduler::new(compute.clone()),
            compute,
            metrics,
            cache_data: options.cache_data,
            auto_merge: options.auto_merge.into(),
            tidying: Tidying::default(),
            closed: false.into(),
        };
        Ok(Arc::new(Self { stores, tables: Mutex::default(), resources: Arc::new(resources) }))
    }

    pub async fn open(self: &Arc<Self>, uri: &str, options: OpenOptions) -> Result<Table> {
        let _timer = self.resources.metrics.time(Latency::Open);
        Table::open(self, uri, options).await.map_err(|error| error.context(without_secrets(uri)))
    }

    /// Makes a table with the schema of `rows`, and those rows as its first version.
    pub async fn create(
        self: &Arc<Self>,
        uri: &str,
        options: OpenOptions,
        key: Option<&str>,
        rows: Batches,
    ) -> Result<Table> {
        Table::create(self, uri, options, key, rows)
            .await
            .map_err(|error| error.context(without_secrets(uri)))
    }

    pub fn set_auto_merge(&self, enabled: bool) {
        self.resources.auto_merge.store(enabled, Relaxed);
    }

    pub async fn stats(&self) -> SessionStats {
        let (Resources { metrics, compute, .. }, mut gauges) =
            (&*self.resources, self.stores.gauges().await.to_vec());
        let tables = self.tables.lock();
        let backlog: usize = tables.values().map(|(state, _)| state.pending_generations()).sum();
        let own = [
            ("tables.known", tables.len()),
            ("wal.backlog", backlog),
            ("budget.reserved.bytes", compute.reserved_bytes()),
            ("budget.limit.bytes", compute.budget_bytes()),
            ("cpu.threads", compute.threads()),
        ];
        gauges.extend(own.map(|(name, value)| (name, value as u64)));
        SessionStats { counts: metrics.counts(), gauges, latencies: metrics.latencies() }
    }

    /// Calls in progress finish, and later ones on the session's tables fail.
    pub async fn close(&self) {
        self.resources.closed.store(true, Relaxed);
        self.resources.tidying.wait(Tidying::ON_CLOSE).await;
        self.tables.lock().clear();
        self.stores.clear().await;
    }

    pub(crate) async fn state(&self, uri: &str, storage: &Storage) -> Result<Arc<TableState>> {
        self.resources.ensure_open()?;
        let folder = self.stores.folder(uri, storage).await?;
        let (id, now) = (folder.id(), Instant::now());
        let mut tables = self.tables.lock();
        if let Some((state, last_opened)) = tables.get_mut(&id) {
            *last_opened = now;
            return Ok(state.clone());
        }
        let is_crowded = tables.len() >= MAX_IDLE_TABLES;
        tables.retain(|_, (state, last_opened)| {
            Arc::strong_count(state) > 1 || !is_crowded && last_opened.elapsed() < IDLE_EXPIRY
        });
        let state = Arc::new(TableState::new(folder, self.resources.clone()));
        tables.insert(id, (state.clone(), now));
        Ok(state)
    }
}
