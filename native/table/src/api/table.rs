use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use tarn_runtime::Result;
use tarn_store::Storage;

use super::{Session, TableState};
use crate::snapshot::{At, Freshness, Snapshots};
use crate::write::{Properties, Transactor};

#[derive(Clone)]
pub struct OpenOptions {
    pub storage: Storage,
    pub freshness: Freshness,
    pub at: At,
    /// Overrides the session's setting.
    pub auto_merge: Option<bool>,
    /// How many generations may be pending before `ingest` merges or fails.
    pub backlog_limit: usize,
    /// For a new table.
    pub properties: Vec<(String, String)>,
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self {
            storage: Storage::default(),
            freshness: Freshness::Default,
            at: At::Newest,
            auto_merge: None,
            backlog_limit: 4096,
            properties: Vec::new(),
        }
    }
}

/// A handle on a table. It is cheap, and any number of threads may share it. Its methods are in `reads.rs`,
/// `writes.rs` and `upkeep.rs`.
pub struct Table {
    pub(super) uri: Arc<str>,
    pub(crate) session: Arc<Session>,
    pub(crate) state: Arc<TableState>,
    pub(crate) options: OpenOptions,
    pub(crate) transactor: Transactor,
}

impl Table {
    pub(crate) fn new(
        session: &Arc<Session>,
        uri: &str,
        state: Arc<TableState>,
        options: OpenOptions,
        snapshots: Snapshots,
    ) -> Self {
        let transactor = Transactor {
            snapshots,
            merger: state.merger.clone(),
        };
        Self {
            uri: uri.into(),
            session: session.clone(),
            state,
            options,
            transactor,
        }
    }

    pub fn uri(&self) -> &str {
        &self.uri
    }

    /// The newest version that the session knows. It sends no request.
    pub fn version(&self) -> u64 {
        self.snapshots().known().number()
    }

    pub fn schema(&self) -> SchemaRef {
        self.snapshots().known().schema.all.arrow.clone()
    }

    pub fn key_column(&self) -> Option<String> {
        self.snapshots()
            .known()
            .schema
            .key_column()
            .map(|field| field.name().clone())
    }

    pub fn properties(&self) -> Vec<(String, String)> {
        Properties::of(&self.snapshots().known())
    }

    pub(crate) fn snapshots(&self) -> &Snapshots {
        &self.transactor.snapshots
    }

    /// Wraps every operation: it fails if the session is closed, and its errors name the table.
    pub(super) async fn run<T>(&self, operation: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = match self.session.resources.ensure_open() {
            Ok(()) => operation.await,
            Err(closed) => Err(closed),
        };
        outcome.map_err(|error| error.context(&self.uri))
    }
}
