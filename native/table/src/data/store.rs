use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tarn_runtime::{Compute, ErrorKind, Metrics, Result, Tidying};
use tarn_store::Folder;

/// What all tables of a session share.
pub struct Resources {
    pub compute: Compute,
    pub metrics: Arc<Metrics>,
    /// Deletes the files of interrupted writes in the background.
    pub tidying: Tidying,
    /// Whether lookups keep the data pages that they fetch from a remote store.
    pub caches_data: bool,
    pub is_closed: AtomicBool,
}

impl Resources {
    pub fn ensure_open(&self) -> Result<()> {
        if self.is_closed.load(Relaxed) {
            return Err(ErrorKind::Closed.error("the session is closed"));
        }
        Ok(())
    }
}

/// A table's folder, and the means to work on its files.
pub struct TableStore {
    pub folder: Folder,
    pub resources: Arc<Resources>,
}

impl TableStore {
    /// For reading what the store holds now, and not what the session remembers of it.
    pub fn without_cache(&self) -> Arc<Self> {
        const OWN_CACHE_BYTES: u64 = 64 << 20;
        Arc::new(Self {
            folder: self.folder.with_own_cache(OWN_CACHE_BYTES),
            resources: self.resources.clone(),
        })
    }

    /// Decodes about so many bytes, on the CPU pool if they are many.
    pub async fn decode_in_bulk<T: Send + 'static>(
        &self,
        bytes: u64,
        decode: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // This little is decoded on the spot, so that it never waits behind an index build.
        const SMALL_BYTES: u64 = 64 << 10;
        if bytes <= SMALL_BYTES {
            decode()
        } else {
            self.resources.compute.run(decode).await
        }
    }
}
