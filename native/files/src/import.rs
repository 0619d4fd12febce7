//! Runs both passes on a thread of its own, which stays a few batches ahead of the caller. Text is parsed on the pool.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, SchemaRef};
use futures::stream::{self, BoxStream, StreamExt};
use tarn_runtime::{Compute, Count, Error, ErrorKind, Metrics, Result};
use tokio::sync::{mpsc, oneshot};

use crate::passes::{File, Job};
use crate::source::Watch;
use crate::{FileOptions, Source};

const BATCHES_AHEAD: usize = 2;
/// Parsers recurse as deep as a file's types nest.
const STACK_BYTES: usize = 64 << 20;

/// Where the rows go.
#[derive(Default)]
pub struct Target {
    /// None for a new table.
    pub columns: Fields,
    pub key: Option<String>,
    /// Whether what a JSON object leaves out must stay out of its batch, and not become null.
    pub keeps_omissions: bool,
}

pub struct Import {
    /// For a new table, the columns that any file has. Otherwise, those that every batch has.
    pub schema: SchemaRef,
    /// Each file's name and its columns.
    pub files: Vec<(String, SchemaRef)>,
    /// The last item is `None`. Without it, the rows are not complete.
    batches: mpsc::Receiver<Result<Option<RecordBatch>>>,
    _give_up: GiveUp,
}

struct GiveUp(Arc<Watch>);

impl Drop for GiveUp {
    fn drop(&mut self) {
        self.0.is_given_up.store(true, Relaxed);
    }
}

/// Returns after the first pass.
pub async fn import(
    sources: Vec<Source>,
    options: FileOptions,
    target: Target,
    metrics: Arc<Metrics>,
    compute: Compute,
) -> Result<Import> {
    metrics.add(
        Count::ImportBytesExpected,
        sources.iter().map(|source| 2 * source.size as usize).sum(),
    );
    let watch = Arc::new(Watch {
        metrics,
        compute,
        is_given_up: false.into(),
        failure: None.into(),
    });
    let ((tell, told), (send, batches)) = (oneshot::channel(), mpsc::channel(BATCHES_AHEAD));
    let (_give_up, job) = (
        GiveUp(watch.clone()),
        Job {
            options,
            target,
            watch,
        },
    );
    let work = move || match job.plan(sources) {
        Err(error) => drop(tell.send(Err(error))),
        Ok((schema, files)) => {
            let schemas = files
                .iter()
                .map(|file| (file.source.name.clone(), file.schema.clone()))
                .collect();
            let _ = tell.send(Ok((schema, schemas)));
            let mut emit = |batch| send.blocking_send(Ok(Some(batch))).map_err(|_| ended());
            let read = |file: &File| job.guarded(&file.source, || job.read(file, &mut emit));
            let _ = send.blocking_send(files.iter().try_for_each(read).map(|()| None));
        }
    };
    std::thread::Builder::new()
        .name("tarn-import".to_owned())
        .stack_size(STACK_BYTES)
        .spawn(work)?;
    let (schema, files) = told.await.map_err(|_| ended())??;
    Ok(Import {
        schema,
        files,
        batches,
        _give_up,
    })
}

impl Import {
    pub fn into_stream(self) -> BoxStream<'static, Result<RecordBatch>> {
        let next = async |mut import: Self| {
            let batch = import.batches.recv().await.ok_or_else(ended)??;
            Ok(batch.map(|batch| (batch, import)))
        };
        stream::try_unfold(self, next).fuse().boxed()
    }
}

fn ended() -> Error {
    ErrorKind::Internal.error("the import ended early")
}
