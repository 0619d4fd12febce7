//! A table's versions: finding the newest, reading earlier ones, and committing the next.

mod column_names;
mod commit;
mod digest;
mod first_version;
mod head;
mod history;
mod missing_files;
mod publish;
mod turns;
mod version;

use std::sync::Arc;

use tarn_runtime::{Result, now_micros};
use tarn_store::Folder;

use crate::data::{NewFiles, TableStore};
use crate::format::{FileKind, Id};

pub use column_names::SCHEMA_LAG;
pub use commit::{Commit, next_manifest};
pub use digest::{VERSIONS_PER_DIGEST, late_arrivals};
pub use head::Head;
pub use history::position_of_tag;
pub use missing_files::{expired, lost};
pub use publish::{COMPACTION, COPY, EDIT, INDEX_BUILD, Outcome, publish};
pub use turns::{Ticket, Turns};
pub use version::Version;

/// The versions at one location. It outlives a table that is dropped and made again there, so each use checks the
/// table's id.
pub struct Log {
    pub store: Arc<TableStore>,
    pub head: Arc<Head>,
    pub turns: Turns,
    /// Threads of one process take turns to commit, since racing would only waste requests.
    commit_turn: tokio::sync::Mutex<()>,
}

impl Log {
    pub fn new(store: Arc<TableStore>) -> Arc<Self> {
        let head = Arc::new(Head::new(store.folder.clone()));
        Arc::new(Self {
            turns: Turns::new(store.clone()),
            store,
            head,
            commit_turn: Default::default(),
        })
    }

    pub fn folder(&self) -> &Folder {
        &self.store.folder
    }

    pub fn new_files(&self) -> NewFiles {
        self.new_files_from(0)
    }

    /// For files that another machine will commit on top of `version`. A session that has only opened that version
    /// knows no newer cutoff.
    pub fn new_files_after(&self, version: &Version) -> NewFiles {
        self.new_files_from(version.manifest.cutoff.begun_micros)
    }

    fn new_files_from(&self, least_micros: u64) -> NewFiles {
        let head = self.head.clone();
        let known_cutoff = move || {
            head.known()
                .map_or(0, |known| known.manifest.cutoff.begun_micros)
        };
        NewFiles::new(self.store.clone(), move || known_cutoff().max(least_micros))
    }

    /// Fails on a store that can't create an object only if it is absent. Every write asks before it stores anything.
    pub async fn ensure_can_commit(&self) -> Result<()> {
        self.folder()
            .ensure_atomic_create(|| FileKind::Probe.name(Id::begun_at(now_micros())))
            .await
    }
}
