//! The files that an operation has written, and that no version refers to yet.
//!
//! They are deleted when the operation fails or is interrupted, but only if it is certain that no commit named
//! them. An operation that ends while its manifest is on its way to the store can't know that, and leaves them to
//! cleanup.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use futures::channel::oneshot;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tarn_runtime::{Error, ErrorKind, Result, now_micros, spawn};
use tarn_store::{Extent, Folder, Object};

use super::TableStore;
use crate::format::{File, FileKind, Id, Rule};

const PARALLEL_DELETES: usize = 16;

#[derive(Clone)]
pub struct NewFiles {
    pub store: Arc<TableStore>,
    /// Gives the time of cleanup's latest cutoff. A file that seems to be from before it can't be committed.
    cutoff_micros: Arc<dyn Fn() -> u64 + Send + Sync>,
    files: Arc<Mutex<BTreeMap<Id, NewFile>>>,
    /// Set while a manifest that names the files has been sent, and is not known to have lost.
    may_be_committed: Arc<AtomicBool>,
    has_loans: Arc<AtomicBool>,
}

#[derive(Clone)]
struct NewFile {
    object: Object,
    /// Locked while the file is being stored, so that its deletion comes after that.
    is_discarded: Arc<tokio::sync::Mutex<bool>>,
}

impl NewFiles {
    pub fn new(
        store: Arc<TableStore>,
        cutoff_micros: impl Fn() -> u64 + Send + Sync + 'static,
    ) -> Self {
        Self {
            store,
            cutoff_micros: Arc::new(cutoff_micros),
            files: Arc::default(),
            may_be_committed: Arc::default(),
            has_loans: Arc::default(),
        }
    }

    pub fn folder(&self) -> &Folder {
        &self.store.folder
    }

    pub fn new_id(&self) -> Id {
        // A writer whose clock is behind a cleanup's must still be able to commit.
        Id::begun_at(now_micros().max((self.cutoff_micros)()))
    }

    pub fn new_file(&self, kind: FileKind) -> (Id, Object) {
        let id = self.new_id();
        let object = kind.object(self.folder(), id);
        self.add(id, object.clone());
        (id, object)
    }

    /// For a new object whose name holds no id. Gives the id that it goes by here.
    pub fn adopt(&self, object: Object) -> Id {
        let id = self.new_id();
        self.add(id, object);
        id
    }

    fn add(&self, id: Id, object: Object) {
        self.files.lock().insert(
            id,
            NewFile {
                object,
                is_discarded: Arc::default(),
            },
        );
    }

    /// For a fragment that borrows values, and so needs older files too.
    pub fn note_loans(&self) {
        self.has_loans.store(true, SeqCst);
    }

    pub fn has_loans(&self) -> bool {
        self.has_loans.load(SeqCst)
    }

    /// For a file that will never be stored.
    pub fn forget(&self, id: Id) {
        self.files.lock().remove(&id);
    }

    /// Runs the request that makes a new file appear. It goes on to its end even if the caller is interrupted,
    /// because a request that was merely dropped could still land after the file's deletion.
    pub async fn upload<T: Send + 'static>(
        &self,
        id: Id,
        request: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let given_up = || ErrorKind::Interrupted.error("the write was given up");
        let file = self.files.lock().get(&id).cloned().ok_or_else(given_up)?;
        let (sender, receiver) = oneshot::channel();
        spawn(async move {
            let is_discarded = file.is_discarded.lock().await;
            let _ = sender.send(if *is_discarded {
                Err(given_up())
            } else {
                request.await
            });
        })?;
        receiver.await.map_err(Error::internal)?
    }

    /// Writes a small file in one PUT, with one checksum over all of it.
    pub async fn write_whole(&self, kind: FileKind, bytes: Vec<u8>) -> Result<File> {
        let (id, object) = self.new_file(kind);
        let file = File {
            id,
            size_bytes: bytes.len() as u64,
            head: Extent::of(0, &bytes),
            ..Default::default()
        };
        self.upload(id, async move { object.put(bytes.into()).await })
            .await?;
        Ok(file)
    }

    /// When the oldest file was begun.
    pub fn begun_micros(&self) -> Option<u64> {
        self.files.lock().keys().map(|id| id.begun_micros()).min()
    }

    /// To be set before a manifest that names the files is sent, and cleared only once it has surely lost.
    pub fn set_may_be_committed(&self, may_be_committed: bool) {
        self.may_be_committed.store(
            may_be_committed && Rule::FilesInDoubtAreKept.holds(),
            SeqCst,
        );
    }

    /// Deletes a file, unless it is another operation's. A failure only leaves an orphan, and must not hide the
    /// operation's own outcome.
    pub async fn discard(&self, id: Id) {
        let Some(file) = self.files.lock().get(&id).cloned() else {
            return;
        };
        *file.is_discarded.lock().await = true;
        let _ = file.object.delete().await;
        self.files.lock().remove(&id);
    }

    /// For files that no commit has named.
    pub async fn discard_all(&self) {
        self.set_may_be_committed(false);
        let ids: Vec<Id> = self.files.lock().keys().copied().collect();
        stream::iter(ids)
            .for_each_concurrent(PARALLEL_DELETES, |id| self.discard(id))
            .await;
    }

    /// Runs the operation, and deletes its files if it surely failed, or if this future is dropped first.
    pub async fn guard<T>(&self, operation: impl Future<Output = Result<T>>) -> Result<T> {
        let mut unfinished = DiscardOnDrop(Some(self));
        let outcome = operation.await;
        if outcome
            .as_ref()
            .is_err_and(|error| error.kind() != ErrorKind::CommitUnknown)
        {
            self.discard_all().await;
        }
        unfinished.0.take();
        outcome
    }

    /// For an operation that is dropped, and so can't wait.
    pub fn discard_in_background(&self) {
        if !self.may_be_committed.load(SeqCst) && !self.files.lock().is_empty() {
            let new_files = self.clone();
            self.store
                .resources
                .tidying
                .start(async move { new_files.discard_all().await });
        }
    }
}

struct DiscardOnDrop<'a>(Option<&'a NewFiles>);

impl Drop for DiscardOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(new_files) = self.0 {
            new_files.discard_in_background();
        }
    }
}
