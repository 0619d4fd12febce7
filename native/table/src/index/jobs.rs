//! Builds that run in the background. Equal requests on equal rows share one, which stops when the last
//! caller lets go of it.

use std::sync::{Arc, Weak};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tarn_runtime::{Result, start};
use tarn_vector::{Progress, Stage};

use super::IndexOptions;
use super::steps::no_vectors;
use crate::Table;
use crate::format::{Id, Index, VectorSettings};
use crate::scratch::Scratch;

#[derive(Default)]
pub struct IndexJobs(Mutex<Vec<Weak<IndexJob>>>);

pub struct IndexJob {
    request: Request,
    progress: Arc<Progress>,
    outcome: Shared<BoxFuture<'static, Result<u64>>>,
}

#[derive(Clone, PartialEq)]
struct Request {
    column: String,
    /// `None` to optimize.
    options: Option<IndexOptions>,
    /// The table, its last reset, its next row id and its count: together, they say which rows there are.
    rows: (Id, u64, u64, u64),
    /// They differ once a job has committed, even if it has not heard so yet. It is then too old to share.
    indexes: Vec<Index>,
    settings: Vec<VectorSettings>,
}

impl Table {
    /// Starts to index all rows, in place of any index that the column has. Without options, it brings the
    /// column's index up to date instead, or builds it again if an overwrite took it.
    pub async fn start_index_job(
        &self,
        column: &str,
        options: Option<IndexOptions>,
    ) -> Result<Arc<IndexJob>> {
        let version = self.run(self.settled()).await?;
        let (manifest, content) = (&version.manifest, version.content());
        let rows = (manifest.table_id, manifest.reset_version, manifest.next_row_id, content.rows);
        let request = Request {
            column: column.to_owned(),
            options,
            rows,
            indexes: content.indexes.clone(),
            settings: content.all_settings(),
        };
        let mut jobs = self.state.index_jobs.0.lock();
        jobs.retain(|job| job.strong_count() > 0);
        if let Some(twin) = jobs
            .iter()
            .filter_map(Weak::upgrade)
            .find(|job| job.request == request && job.outcome.peek().is_none())
        {
            return Ok(twin);
        }

        let (state, builder, blame) = (self.state.clone(), self.state.builder(), self.blame());
        let (progress, Request { column, options, .. }) = (builder.progress.clone(), request.clone());
        let work = async move {
            let scratch = Scratch::new(&state);
            let build = async {
                let Some(options) = options else {
                    return state.optimize(&builder, &scratch, &version, &column).await;
                };
                let trained =
                    state.train(&builder, &version, &column, &options).await?.ok_or_else(no_vectors)?;
                let whole = state.build_part(&builder, &scratch, &version, &trained, (0, 1)).await?;
                state.commit_parts(&version, &scratch, &trained, vec![whole], trained.requires()).await
            };
            state.guard(&version, &scratch, build).await.map_err(blame)
        };
        let job = Arc::new(IndexJob { request, progress, outcome: start(work).boxed().shared() });
        jobs.push(Arc::downgrade(&job));
        Ok(job)
    }
}

impl IndexJob {
    pub fn progress(&self) -> (Stage, f64) {
        self.progress.read()
    }

    /// The version that has the index.
    pub async fn outcome(&self) -> Result<u64> {
        self.outcome.clone().await
    }
}

impl Drop for IndexJob {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}
