use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tarn_runtime::{ErrorKind, Result, now_micros};
use tarn_store::{Extent, Folder, Object};

use crate::format::{File, FileKind, Id};
use crate::head::Head;
use crate::state::TableState;
use crate::version::Version;

const PARALLEL_DELETES: usize = 16;

/// The files that an operation has written and no version refers to yet.
///
/// They are deleted only when it is certain that no commit named them. An operation that is dropped
/// halfway can't know that, and leaves them to cleanup.
#[derive(Clone)]
pub struct Scratch {
    pub table: Folder,
    head: Arc<Head>,
    files: Arc<Mutex<BTreeSet<(FileKind, Id)>>>,
    /// The cutoff of a fixed view, whose session may know no newest version.
    least_micros: u64,
}

impl Scratch {
    pub fn new(state: &TableState) -> Self {
        Self { table: state.folder.clone(), head: state.head.clone(), files: Arc::default(), least_micros: 0 }
    }

    /// For files that another machine will commit on top of `version`.
    pub fn after(state: &TableState, version: &Version) -> Self {
        Self { least_micros: version.manifest.cutoff.begun_micros, ..Self::new(state) }
    }

    pub fn new_id(&self) -> Id {
        // A writer whose clock is behind a cleanup's must still be able to commit.
        let cutoff = self.head.known().map_or(0, |known| known.manifest.cutoff.begun_micros);
        Id::begun_at(now_micros().max(cutoff).max(self.least_micros))
    }

    pub fn new_file(&self, kind: FileKind) -> (Id, Object) {
        let id = self.new_id();
        self.files.lock().insert((kind, id));
        (id, kind.object(&self.table, id))
    }

    /// Writes a file that is all head.
    pub async fn write_whole(&self, kind: FileKind, bytes: Vec<u8>) -> Result<File> {
        let (id, object) = self.new_file(kind);
        let file = File { id, size_bytes: bytes.len() as u64, head: Extent::of(0, &bytes) };
        object.put(bytes.into()).await.map(|()| file)
    }

    /// When the oldest file was begun.
    pub fn begun_micros(&self) -> Option<u64> {
        self.files.lock().iter().map(|(_, id)| id.begun_micros()).min()
    }

    /// A failure only leaves an orphan, and must not hide the operation's own outcome.
    pub async fn discard(&self, kind: FileKind, id: Id) {
        if self.files.lock().remove(&(kind, id)) {
            let _ = kind.object(&self.table, id).delete().await;
        }
    }

    pub async fn discard_all(&self) {
        let files = self.files.lock().clone();
        stream::iter(files).for_each_concurrent(PARALLEL_DELETES, |(kind, id)| self.discard(kind, id)).await;
    }

    /// Runs the operation, and cleans up if it surely failed.
    pub async fn guard<T>(&self, operation: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = operation.await;
        if outcome.as_ref().is_err_and(|error| error.kind() != ErrorKind::CommitUnknown) {
            self.discard_all().await;
        }
        outcome
    }
}
