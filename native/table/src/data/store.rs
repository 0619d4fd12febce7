use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::RecordBatch;
use tarn_runtime::{Compute, ErrorKind, Metrics, Result, Tidying};
use tarn_store::Folder;

use super::{Caching, FragmentReader};
use crate::schema::Projection;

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

    /// Reads many rows of a fragment, and decodes them on the CPU pool.
    pub async fn read_in_bulk(
        &self,
        reader: FragmentReader,
        columns: Projection,
        rows: Vec<Range<usize>>,
        caching: Caching,
    ) -> Result<RecordBatch> {
        // This little is decoded on the spot, so that it never waits behind an index build.
        const SMALL_BYTES: usize = 64 << 10;
        let fetched = reader.fetch(columns, rows, caching).await?;
        if fetched.bytes() <= SMALL_BYTES {
            fetched.decode()
        } else {
            self.resources.compute.run(|| fetched.decode()).await
        }
    }
}
