//! Other programs' files as rows for a table. The `tarn-files` crate reads them twice: once to learn their types,
//! and once for the rows.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use arrow::datatypes::SchemaRef;
use futures::StreamExt;
use futures::future::{Either, select};
use parking_lot::Mutex;
use tarn_files::{FileOptions, Import, JsonBatch, JsonStream, Target};
use tarn_runtime::{ErrorKind, Result, sleep};
use tarn_store::{Registry, Storage};

use super::Omitted;
use crate::data::Resources;
use crate::log::Log;
use crate::schema::{Batches, TableSchema};
use crate::snapshot::{Snapshots, Source};

const CLOSE_CHECK: Duration = Duration::from_millis(50);

pub struct Files {
    /// Of files and folders.
    pub uris: Vec<String>,
    /// A temporary file with what was read from a stream.
    pub spooled: Option<tarn_files::Source>,
    /// How to reach the files. By default, as the table is reached.
    pub storage: Option<Storage>,
    pub options: FileOptions,
}

pub struct Importer<'a> {
    pub stores: &'a Registry,
    pub table_storage: &'a Storage,
    pub resources: &'a Arc<Resources>,
}

impl Importer<'_> {
    pub(super) async fn for_new_table(
        &self,
        log: &Log,
        files: Files,
        key: Option<&str>,
    ) -> Result<Batches> {
        // The first pass is long, and of no use where there is a table already.
        log.empty_location().await?;
        let target = Target {
            key: key.map(str::to_owned),
            ..Default::default()
        };
        let import = self.first_pass(files, target).await?;
        let schema = TableSchema::create(&import.schema, key)?;
        self.second_pass(import, |file| schema.admit(file))
    }

    pub(super) async fn for_table(
        &self,
        snapshots: &Snapshots,
        files: Files,
        omitted: Omitted,
    ) -> Result<Batches> {
        let schema = snapshots.take(Source::Base).await?.schema().clone();
        let keeps_omissions = omitted == Omitted::KeepsItsValue;
        let key = schema.key_column().map(|key| key.name().clone());
        let target = Target {
            columns: schema.all.arrow.fields().clone(),
            key,
            keeps_omissions,
        };
        let import = self.first_pass(files, target).await?;
        self.second_pass(import, |file| {
            if keeps_omissions {
                schema.given(file).map(drop)
            } else {
                schema.admit(file)
            }
        })
    }

    async fn first_pass(&self, files: Files, target: Target) -> Result<Import> {
        let mut sources = Vec::from_iter(files.spooled);
        let storage = files.storage.as_ref().unwrap_or(self.table_storage);
        for uri in &files.uris {
            sources.extend(
                tarn_files::find(
                    uri,
                    self.stores,
                    storage,
                    self.resources.compute.spill_dir(),
                )
                .await?,
            );
        }
        let survey = tarn_files::import(
            sources,
            files.options,
            target,
            self.resources.metrics.clone(),
            self.resources.compute.clone(),
        );
        match select(pin!(survey), pin!(self.fail_once_closed())).await {
            Either::Left((outcome, _)) | Either::Right((outcome, _)) => outcome,
        }
    }

    /// So that a session that is closed does not go on reading a large file.
    async fn fail_once_closed(&self) -> Result<Import> {
        loop {
            self.resources.ensure_open()?;
            sleep(CLOSE_CHECK).await;
        }
    }

    /// `check` gets each file's columns before any row is read. Closing the session fails the stream.
    fn second_pass(
        &self,
        import: Import,
        check: impl Fn(&SchemaRef) -> Result<()>,
    ) -> Result<Batches> {
        for (name, schema) in &import.files {
            check(schema).map_err(|error| error.context(name))?;
        }
        let schema = import.schema.clone();
        let resources = self.resources.clone();
        let batches = import
            .into_stream()
            .map(move |batch| resources.ensure_open().and(batch));
        Ok(Batches {
            schema,
            stream: batches.boxed(),
        })
    }
}

/// The next rows of a stream of JSON, in the table's types.
pub async fn read_json(
    snapshots: &Snapshots,
    json: &Mutex<JsonStream>,
) -> Result<Option<JsonBatch>> {
    let outcome = json
        .lock()
        .next_batch(snapshots.known().schema.all.arrow.fields());
    if !outcome
        .as_ref()
        .is_err_and(|error| error.kind() == ErrorKind::SchemaMismatch)
    {
        return outcome;
    }
    // Another process may just have changed the columns.
    let newest = snapshots.take(Source::Base).await?;
    json.lock().next_batch(newest.schema().all.arrow.fields())
}
