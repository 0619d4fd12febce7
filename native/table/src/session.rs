use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use once_cell::sync::Lazy;
use parking_lot::Mutex;
use tarn_runtime::{Compute, ErrorKind, Result};
use tarn_store::{FolderId, Registry, StoreStats};
use tarn_vector::Scheduler;

use crate::state::TableState;
use crate::{Batches, OpenOptions, Table};

/// How many tables that nobody has open are remembered, and for how long.
const MAX_IDLE_TABLES: usize = 1024;
const IDLE_EXPIRY: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Debug)]
pub struct SessionOptions {
    pub cache_bytes: u64,
    /// Whether lookups keep the data pages that they fetch from a remote store.
    pub cache_data: bool,
    pub memory_budget_bytes: usize,
    pub cpu_threads: usize,
    pub spill_dir: PathBuf,
    pub auto_merge: bool,
}

impl Default for SessionOptions {
    fn default() -> Self {
        Self {
            cache_bytes: 1 << 30,
            cache_data: true,
            memory_budget_bytes: 1 << 30,
            cpu_threads: std::thread::available_parallelism().map_or(1, usize::from),
            spill_dir: std::env::temp_dir(),
            auto_merge: true,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SessionStats {
    pub stores: StoreStats,
    pub generations_opened: u64,
    pub generations_written: u64,
    pub wal_merges: u64,
    pub background_failures: u64,
}

/// Owns the stores, the cache, the CPU pool and the memory budget, and what is known of each table.
pub struct Session {
    stores: Registry,
    tables: Mutex<HashMap<FolderId, (Arc<TableState>, Instant)>>,
    resources: Arc<Resources>,
}

/// The part of a session that its tables use.
pub(crate) struct Resources {
    pub compute: Compute,
    pub scheduler: Scheduler,
    pub cache_data: bool,
    pub auto_merge: AtomicBool,
    closed: AtomicBool,
    pub generations_opened: AtomicU64,
    pub generations_written: AtomicU64,
    pub wal_merges: AtomicU64,
    pub background_failures: AtomicU64,
}

impl Resources {
    pub fn ensure_open(&self) -> Result<()> {
        if self.closed.load(Relaxed) { Err(ErrorKind::Closed.error("the session is closed")) } else { Ok(()) }
    }
}

impl Session {
    pub fn global() -> Arc<Self> {
        static GLOBAL: Lazy<Arc<Session>> = Lazy::new(|| Session::new(SessionOptions::default()));
        GLOBAL.clone()
    }

    pub fn new(options: SessionOptions) -> Arc<Self> {
        let compute = Compute::new(options.cpu_threads, options.memory_budget_bytes, options.spill_dir);
        let resources = Resources {
            scheduler: Scheduler::new(compute.clone()),
            compute,
            cache_data: options.cache_data,
            auto_merge: options.auto_merge.into(),
            closed: false.into(),
            generations_opened: 0.into(),
            generations_written: 0.into(),
            wal_merges: 0.into(),
            background_failures: 0.into(),
        };
        let stores = Registry::new(options.cache_bytes);
        Arc::new(Self { stores, tables: Mutex::default(), resources: Arc::new(resources) })
    }

    pub async fn open(self: &Arc<Self>, uri: &str, options: OpenOptions) -> Result<Table> {
        Table::open(self, uri, options).await.map_err(|error| error.context(uri))
    }

    /// Makes a table with the schema of `rows`, and those rows as its version 1.
    pub async fn create(
        self: &Arc<Self>,
        uri: &str,
        options: OpenOptions,
        key: Option<&str>,
        rows: Batches,
    ) -> Result<Table> {
        Table::create(self, uri, options, key, rows).await.map_err(|error| error.context(uri))
    }

    pub fn set_auto_merge(&self, enabled: bool) {
        self.resources.auto_merge.store(enabled, Relaxed);
    }

    pub async fn stats(&self) -> SessionStats {
        SessionStats {
            stores: self.stores.stats().await,
            generations_opened: self.resources.generations_opened.load(Relaxed),
            generations_written: self.resources.generations_written.load(Relaxed),
            wal_merges: self.resources.wal_merges.load(Relaxed),
            background_failures: self.resources.background_failures.load(Relaxed),
        }
    }

    /// Calls in progress finish, and later ones on the session's tables fail.
    pub async fn close(&self) {
        self.resources.closed.store(true, Relaxed);
        self.tables.lock().clear();
        self.stores.clear().await;
    }

    pub(crate) async fn state(&self, uri: &str, storage: &[(String, String)]) -> Result<Arc<TableState>> {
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
            Arc::strong_count(state) > 1 || !is_crowded && now - *last_opened < IDLE_EXPIRY
        });
        let state = Arc::new(TableState::new(folder, self.resources.clone()));
        tables.insert(id, (state.clone(), now));
        Ok(state)
    }
}
