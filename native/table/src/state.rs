use std::sync::Arc;

use tarn_store::Folder;

use crate::head::Head;
use crate::index::IndexJobs;
use crate::session::Resources;
use crate::wal::{AutoMerge, Views, Writer};

/// What all of a session's handles on one location share. It outlives them, so the next open is warm.
/// It also outlives a table that is dropped and made again there, so each use checks the table's id.
pub struct TableState {
    pub folder: Folder,
    pub session: Arc<Resources>,
    pub head: Arc<Head>,
    pub views: Views,
    pub writer: Writer,
    pub auto_merge: AutoMerge,
    pub index_jobs: IndexJobs,
    /// Threads of one process take turns to commit, and to merge, since racing would only waste requests.
    pub commit_turn: tokio::sync::Mutex<()>,
    pub merge_turn: tokio::sync::Mutex<()>,
}

impl TableState {
    pub fn new(folder: Folder, session: Arc<Resources>) -> Self {
        Self {
            head: Arc::new(Head::new(folder.clone())),
            folder,
            session,
            views: Views::default(),
            writer: Writer::default(),
            auto_merge: AutoMerge::default(),
            index_jobs: IndexJobs::default(),
            commit_turn: Default::default(),
            merge_turn: Default::default(),
        }
    }

    /// For reading what the store holds now, and not what the session remembers of it.
    pub fn without_cache(&self) -> Arc<Self> {
        const OWN_CACHE_BYTES: u64 = 64 << 20;
        Arc::new(Self::new(self.folder.with_own_cache(OWN_CACHE_BYTES), self.session.clone()))
    }
}
