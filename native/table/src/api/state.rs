use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tarn_vector::Scheduler;

use crate::data::TableStore;
use crate::log::Log;
use crate::maintain::{BackgroundMerge, IndexJobs, Tidier};
use crate::wal::Wal;
use crate::write::{Editor, WalMerger};

/// What all of a session's handles on one location share. It outlives them, so that the next open is warm.
pub struct TableState {
    pub wal: Arc<Wal>,
    pub merger: Arc<WalMerger>,
    pub background_merge: Arc<BackgroundMerge>,
    pub editor: Arc<Editor>,
    pub tidier: Arc<Tidier>,
    pub index_jobs: IndexJobs,
}

impl TableState {
    /// `auto_merge` is the session's setting.
    pub fn new(store: TableStore, scheduler: Scheduler, auto_merge: Arc<AtomicBool>) -> Self {
        let wal = Wal::new(Log::new(Arc::new(store)));
        let merger = WalMerger::new(wal.clone());
        let tidier = Tidier::new(merger.clone(), scheduler.clone());
        let background_merge = BackgroundMerge::new(merger.clone(), tidier.clone(), auto_merge);
        Self {
            wal,
            editor: Editor::new(merger.clone()),
            tidier,
            merger,
            background_merge,
            index_jobs: IndexJobs::new(scheduler),
        }
    }
}
