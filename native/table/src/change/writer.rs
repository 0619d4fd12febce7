//! A worker's share of a write that is spread over machines. `staged.rs` commits the shares.

use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use tarn_runtime::{Error, ErrorKind, Result, Tidying};
use tokio::sync::Mutex;

use crate::format::StagedWrite;
use crate::row_set::RowSet;
use crate::rules::Rule;
use crate::scratch::Scratch;
use crate::stage::{Staged, Stager};
use crate::version::Version;
use crate::{Batches, Source, Table, frame};

pub struct Writer {
    table: Arc<Table>,
    version: Arc<Version>,
    scratch: Scratch,
    state: Mutex<State>,
}

struct State {
    /// `None` once it is finished or given up.
    stager: Option<Stager>,
    deleted: RowSet,
    /// Set during a write, and left set by one that fails or is interrupted: some of its rows may be in.
    is_torn: bool,
}

impl Table {
    /// Rows are written by the names that the columns have now. A fixed view can have a writer too, since that
    /// commits nothing, and it writes by the view's names.
    pub async fn writer(self: &Arc<Self>) -> Result<Writer> {
        let lag = if Rule::WriterStartsFromFreshColumns.holds() { Duration::ZERO } else { Duration::MAX };
        let version = self.run(self.view_within(Source::Base, lag)).await?.version.clone();
        version.ensure_writable().map_err(self.blame())?;
        let scratch = Scratch::after(&self.state, &version);
        let stager = Some(Stager::new(&self.state, &scratch, &version.schema));
        let state = Mutex::new(State { stager, deleted: RowSet::default(), is_torn: false });
        Ok(Writer { table: self.clone(), version, scratch, state })
    }
}

impl Writer {
    pub fn table(&self) -> &Table {
        &self.table
    }

    pub fn schema(&self) -> &arrow::datatypes::SchemaRef {
        &self.version.schema.all.arrow
    }

    pub async fn write(&self, mut rows: Batches) -> Result<()> {
        let write = async {
            let state = &mut *self.state.lock().await;
            self.version.schema.admit(&rows.schema)?;
            let stager = state.stager.as_mut().ok_or_else(ended)?;
            if std::mem::replace(&mut state.is_torn, true) {
                return Err(torn());
            }
            while let Some(batch) = rows.stream.try_next().await? {
                stager.push(&batch).await?;
            }
            state.is_torn = false;
            Ok(())
        };
        self.table.run(write).await
    }

    pub async fn delete(&self, row_ids: Vec<u64>) -> Result<()> {
        let state = &mut *self.state.lock().await;
        let outcome = state.stager.as_ref().map(|_| state.deleted.add_all(row_ids));
        outcome.ok_or_else(ended).map_err(self.table.blame())
    }

    /// Stores what is left, and gives what `commit_staged` takes. From then on its files are the caller's.
    pub async fn finish(&self) -> Result<Vec<u8>> {
        let finish = async {
            let state = &mut *self.state.lock().await;
            let stager = state.stager.take().ok_or_else(ended)?;
            let store_the_rest = async {
                if state.is_torn {
                    return Err(torn());
                }
                self.describe(stager.finish().await?, &state.deleted).await
            };
            self.scratch.guard(store_the_rest).await
        };
        self.table.run(finish).await
    }

    async fn describe(&self, staged: Staged, deleted: &RowSet) -> Result<Vec<u8>> {
        let newest = self.table.state.head.of_table(self.version.table_id(), Duration::ZERO).await?;
        let write = StagedWrite {
            table_id: self.version.table_id(),
            field_ids: self.version.schema.stored.field_ids.clone(),
            field_names: self.schema().fields().iter().map(|field| field.name().clone()).collect(),
            fragments: staged.fragments,
            keys: staged.keys.map(|keys| keys.run),
            deleted: deleted.encode()?,
            started_version: self.version.number(),
            finished_version: newest.number(),
        };
        Ok(frame::encode_with(frame::STAGED_WRITE, self.version.schema.features(), &write))
    }

    /// Deletes the files of a writer that was not finished.
    pub async fn give_up(&self) {
        if self.state.lock().await.stager.take().is_some() {
            self.scratch.discard_in_background();
            self.table.state.session.tidying.wait(Tidying::ON_CLOSE).await;
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.state.get_mut().stager.take().is_some() {
            self.scratch.discard_in_background();
        }
    }
}

fn ended() -> Error {
    ErrorKind::Closed.error("the writer is finished")
}

fn torn() -> Error {
    ErrorKind::Closed.error("an earlier write of this writer failed; start a new one")
}
