//! How a transaction starts, fails and starts again.

use std::sync::Arc;

use tarn_runtime::{Error, ErrorKind, Instant, Result};

use super::WalMerger;
use crate::data::{NewFiles, StagedRows, Stager};
use crate::format::{Manifest, Rule};
use crate::log::{Commit, Log};
use crate::schema::{Batches, TableSchema};
use crate::snapshot::{Snapshot, Snapshots};

const MAX_RESTARTS: u32 = 32;

/// Starts transactions for one handle on a table.
pub struct Transactor {
    pub snapshots: Snapshots,
    pub merger: Arc<WalMerger>,
}

/// One attempt at a transaction.
pub struct Transaction {
    pub merger: Arc<WalMerger>,
    /// What it reads. If it changes rows, all that were pending when it began are in this base.
    pub start: Snapshot,
    /// What it has written. They are deleted if it surely fails.
    pub new_files: NewFiles,
}

impl Transactor {
    pub fn log(&self) -> &Log {
        self.snapshots.log()
    }

    pub fn ensure_writable(&self) -> Result<()> {
        if self.snapshots.is_fixed() {
            return Err(Error::invalid(
                "a table opened at a version, tag or snapshot can't be changed",
            ));
        }
        self.snapshots.known().ensure_writable()
    }

    /// The newest version, once all pending rows are in it. A change must start from there. Otherwise a pending row
    /// could outlive a delete of its key, or be missed by an update.
    pub async fn with_wal_merged(&self) -> Result<Snapshot> {
        self.ensure_writable()?;
        self.log().ensure_can_commit().await?;
        let version = match Rule::TransactionMergesFirst.holds() {
            true => self.merger.merge(self.snapshots.table_id()).await?,
            false => self.snapshots.newest().await?,
        };
        Ok(Snapshot::of_base(self.snapshots.store(), version))
    }

    pub async fn run<T, Work>(&self, work: impl FnOnce(Transaction) -> Work) -> Result<T>
    where
        Work: Future<Output = Result<T>>,
    {
        self.log().turns.give_way().await;
        self.attempt(work).await
    }

    async fn attempt<T, Work>(&self, work: impl FnOnce(Transaction) -> Work) -> Result<T>
    where
        Work: Future<Output = Result<T>>,
    {
        self.run_from(self.with_wal_merged().await?, work).await
    }

    /// For work that changes no row, and so may start from any version, whatever is pending.
    pub async fn run_from<T, Work>(
        &self,
        start: Snapshot,
        work: impl FnOnce(Transaction) -> Work,
    ) -> Result<T>
    where
        Work: Future<Output = Result<T>>,
    {
        let version = start.version.clone();
        let new_files = self.log().new_files();
        let transaction = Transaction {
            merger: self.merger.clone(),
            start,
            new_files: new_files.clone(),
        };
        self.log()
            .guard(&version, &new_files, Box::pin(work(transaction)))
            .await
    }

    /// Starts again from a newer version after a conflict. A transaction that consumes a stream can't do that.
    pub async fn run_with_restarts<T, Work>(&self, work: impl Fn(Transaction) -> Work) -> Result<T>
    where
        Work: Future<Output = Result<T>>,
    {
        let (turns, mut ticket) = (&self.log().turns, None);
        turns.give_way().await;
        for restarts in 0..MAX_RESTARTS {
            let began = Instant::now();
            match self.attempt(&work).await {
                Err(error) if error.kind() == ErrorKind::Conflict => {}
                outcome => return outcome,
            }
            // One conflict is chance. Two are a rival, who may go on for ever unless it is asked to pause.
            if restarts > 0 {
                turns.queue(&mut ticket, began.elapsed()).await;
            }
            self.snapshots.store().resources.ensure_open()?;
        }
        self.attempt(work).await
    }

    /// Commits a change that touches no rows, and so needs no file and no merge. Returns the new version.
    pub async fn change_manifest(
        &self,
        operation: &'static str,
        draft: impl Fn(&Commit) -> Result<Manifest>,
    ) -> Result<u64> {
        self.ensure_writable()?;
        let start = self.snapshots.newest().await?;
        let no_files = self.log().new_files();
        let commit = Commit::begin(self.log(), &start, &no_files, operation).await?;
        Ok(commit.run(draft).await?.number())
    }
}

impl Transaction {
    pub fn log(&self) -> &Log {
        &self.merger.wal.log
    }

    pub fn schema(&self) -> &Arc<TableSchema> {
        self.start.schema()
    }

    pub fn stager(&self) -> Stager {
        Stager::new(&self.new_files, self.schema())
    }

    /// Writes the rows to new files.
    pub async fn stage(&self, rows: Batches) -> Result<StagedRows> {
        self.schema().admit(&rows.schema)?;
        StagedRows::write(&self.new_files, self.schema(), rows.stream).await
    }

    /// Waits for this process's turn to commit.
    pub async fn begin_commit(&self, operation: &'static str) -> Result<Commit<'_>> {
        Commit::begin(self.log(), &self.start.version, &self.new_files, operation).await
    }
}
