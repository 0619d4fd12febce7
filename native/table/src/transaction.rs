//! How a change of a table starts, fails and starts again.

use std::sync::Arc;
use std::time::Duration;

use tarn_runtime::{ErrorKind, Instant, Result};

use crate::Table;
use crate::commit::{Commit, back_off};
use crate::format::Manifest;
use crate::rules::Rule;
use crate::scratch::Scratch;
use crate::state::TableState;
use crate::table::lost;
use crate::version::Version;

const MAX_RESTARTS: u32 = 32;

impl Table {
    /// The newest version, once all that was pending is in it. A change that starts from there can't
    /// be undone by an older row that comes out of the WAL.
    pub(crate) async fn settled(&self) -> Result<Arc<Version>> {
        self.ensure_writable()?;
        self.state.ensure_can_commit().await?;
        if !Rule::TransactionMergesFirst.holds() {
            return self.state.head.of_table(self.id(), Duration::ZERO).await;
        }
        self.state.merge_wal(self.id()).await
    }

    /// Runs a transaction from the settled version, and deletes its files if it surely fails.
    pub(crate) async fn transact<T, Work>(
        &self,
        work: impl FnOnce(Arc<Version>, Arc<Scratch>) -> Work,
    ) -> Result<T>
    where
        Work: Future<Output = Result<T>>,
    {
        self.run(async {
            let (start, scratch) = (self.settled().await?, Arc::new(Scratch::new(&self.state)));
            self.state.guard(&start, &scratch, Box::pin(work(start.clone(), scratch.clone()))).await
        })
        .await
    }

    /// For a transaction that takes no stream, and so can start again from a newer version.
    pub(crate) async fn transact_anew<T, Work>(
        &self,
        work: impl Fn(Arc<Version>, Arc<Scratch>) -> Work,
    ) -> Result<T>
    where
        Work: Future<Output = Result<T>>,
    {
        for restarts in 0..MAX_RESTARTS {
            let began = Instant::now();
            match self.transact(&work).await {
                Err(error) if error.kind() == ErrorKind::Conflict => {
                    back_off(began.elapsed(), restarts).await
                }
                outcome => return outcome,
            }
        }
        self.transact(work).await
    }

    /// Commits a change of the manifest alone, which needs no file and no merge.
    pub(crate) async fn commit_alone(
        &self,
        operation: &'static str,
        draft: impl Fn(&Commit) -> Result<Manifest>,
    ) -> Result<u64> {
        self.ensure_writable()?;
        let (start, scratch) =
            (self.state.head.of_table(self.id(), Duration::ZERO).await?, Scratch::new(&self.state));
        Ok(Commit::begin(&self.state, &start, &scratch, operation).await?.run(draft).await?.number())
    }
}

impl TableState {
    /// Runs work that began at `start`, and deletes its files if it surely fails.
    pub async fn guard<T>(
        &self,
        start: &Version,
        scratch: &Scratch,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        match scratch.guard(work).await {
            Err(error) if error.kind() == ErrorKind::ObjectMissing => {
                let newest = self.head.of_table(start.table_id(), Duration::ZERO).await?;
                if newest.manifest.cutoff == start.manifest.cutoff {
                    return Err(lost(error));
                }
                Err(ErrorKind::Conflict
                    .error("a cleanup removed files that were in use; nothing was changed"))
            }
            outcome => outcome,
        }
    }
}
