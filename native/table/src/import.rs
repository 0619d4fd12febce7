//! Other programs' files as rows for a table.

use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use futures::future::{Either, select};
use parking_lot::Mutex;
use tarn_files::{FileOptions, Import, JsonBatch, JsonStream, Source, Target};
use tarn_runtime::{ErrorKind, Result, sleep};
use tarn_store::{Storage, without_secrets};

use crate::schema::TableSchema;
use crate::{Batches, Session, Table};

const CLOSE_CHECK: Duration = Duration::from_millis(50);

pub struct Files {
    /// Of files and folders.
    pub uris: Vec<String>,
    /// What was read from a stream.
    pub spooled: Option<Source>,
    /// By default, the table's.
    pub storage: Option<Storage>,
    pub options: FileOptions,
}

impl Session {
    /// For a new table at `uri`.
    pub async fn import(
        &self,
        uri: &str,
        storage: &Storage,
        key: Option<&str>,
        files: Files,
    ) -> Result<Batches> {
        let read = async {
            // The first pass is long, and of no use where there is a table.
            self.state(uri, storage).await?.vacancy().await?;
            let target = Target { key: key.map(str::to_owned), ..Default::default() };
            let import = self.survey(files, storage, target).await?;
            let schema = TableSchema::create(&import.schema, key)?;
            self.admitted(import, |file| schema.admit(file))
        };
        read.await.map_err(|error| error.context(without_secrets(uri)))
    }

    async fn survey(&self, files: Files, storage: &Storage, target: Target) -> Result<Import> {
        let mut sources = Vec::from_iter(files.spooled);
        let storage = files.storage.as_ref().unwrap_or(storage);
        for uri in &files.uris {
            sources.extend(
                tarn_files::find(uri, &self.stores, storage, self.resources.compute.spill_dir()).await?,
            );
        }
        let survey = tarn_files::import(sources, files.options, target, self.resources.metrics.clone());
        match select(pin!(survey), pin!(self.closing())).await {
            Either::Left((outcome, _)) | Either::Right((outcome, _)) => outcome,
        }
    }

    /// Fails once the session is closed, which so need not wait for the first pass over a large file.
    async fn closing(&self) -> Result<Import> {
        loop {
            self.resources.ensure_open()?;
            sleep(CLOSE_CHECK).await;
        }
    }

    /// Closing the session fails the stream, and so ends the write.
    fn admitted(
        &self,
        import: Import,
        admit: impl Fn(&arrow::datatypes::SchemaRef) -> Result<()>,
    ) -> Result<Batches> {
        for (name, schema) in &import.files {
            admit(schema).map_err(|error| error.context(name))?;
        }
        let (schema, resources) = (import.schema.clone(), self.resources.clone());
        let stream = import.into_stream().map(move |batch| resources.ensure_open().and(batch));
        Ok(Batches { schema, stream: stream.boxed() })
    }
}

impl Table {
    /// The next rows of a stream, as this table's types. Its faults name a line, and not the table.
    pub async fn read_json(&self, stream: &Mutex<JsonStream>) -> Result<Option<JsonBatch>> {
        let outcome = stream.lock().next_batch(self.schema().fields());
        if !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::SchemaMismatch) {
            return outcome;
        }
        // Another process may have just changed the columns.
        let newest = self.run(self.view(crate::Source::Base)).await?;
        stream.lock().next_batch(newest.version.schema.all.arrow.fields())
    }

    /// For a merge, rows may leave out any column, which then keeps its value.
    pub async fn import(&self, files: Files, is_merge: bool) -> Result<Batches> {
        self.run(async {
            let schema = self.view(crate::Source::Base).await?.version.schema.clone();
            let key = schema.key_column().map(|key| key.name().clone());
            let target =
                Target { columns: schema.all.arrow.fields().clone(), key, keeps_omissions: is_merge };
            let import = self.session.survey(files, &self.options.storage, target).await?;
            self.session.admitted(import, |file| {
                if is_merge { schema.given(file).map(drop) } else { schema.admit(file) }
            })
        })
        .await
    }
}
