use std::collections::HashSet;

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tarn_runtime::{ErrorKind, Result};
use tarn_store::{Folder, Object};

use crate::format::{FileKind, Id};

const PARALLEL_DELETES: usize = 16;

/// The files that an operation has written and no version refers to yet.
///
/// They are deleted only when it is certain that no commit named them. An operation that is dropped
/// halfway can't know that, and leaves them.
pub struct Scratch {
    pub table: Folder,
    files: Mutex<HashSet<(FileKind, Id)>>,
}

impl Scratch {
    pub fn new(table: &Folder) -> Self {
        Self { table: table.clone(), files: Mutex::default() }
    }

    pub fn new_file(&self, kind: FileKind) -> (Id, Object) {
        let id = Id::random();
        self.files.lock().insert((kind, id));
        (id, kind.object(&self.table, id))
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
