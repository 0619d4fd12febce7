use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use arrow::datatypes::SchemaRef;
use tarn_runtime::{Error, ErrorKind, Result};

use crate::column_names::SCHEMA_LAG;
use crate::format::Id;
use crate::state::TableState;
use crate::version::Version;
use crate::wal::View;
use crate::{At, OpenOptions, Session, Source};

const MAX_VIEWS: usize = 8;

/// A handle on a table. It is cheap, and any number of threads may share it.
pub struct Table {
    uri: Arc<str>,
    pub(crate) session: Arc<Session>,
    pub(crate) state: Arc<TableState>,
    pub(crate) options: OpenOptions,
    pub(crate) opened: Arc<Version>,
    /// All that a table opened at a version, tag or snapshot ever shows.
    pub(crate) fixed: Option<Arc<View>>,
}

impl Table {
    pub(crate) async fn open(session: &Arc<Session>, uri: &str, options: OpenOptions) -> Result<Self> {
        let state = session.state(uri, &options.storage).await?;
        let lag = options.freshness.lag();
        let fixed = match &options.at {
            At::Newest => {
                let newest = state.head.within(lag).await?;
                return Ok(Self::new(session, uri, state, options, newest));
            }
            At::Version(number) => View::of_base(state.numbered(*number, Duration::ZERO).await?),
            At::Time(micros) => View::of_base(state.as_of(state.head.within(lag).await?, *micros).await?),
            At::Tag(name) => {
                let state = &state;
                let tagged = |newest| async move { state.tagged(&newest, name).await };
                View::of_base(state.read_kept(state.head.within(lag).await?, tagged).await?)
            }
            At::Snapshot(snapshot) => state.reopen(snapshot).await?,
        };
        Ok(Self {
            fixed: Some(fixed.clone()),
            ..Self::new(session, uri, state, options, fixed.version.clone())
        })
    }

    pub(crate) fn new(
        session: &Arc<Session>,
        uri: &str,
        state: Arc<TableState>,
        options: OpenOptions,
        opened: Arc<Version>,
    ) -> Self {
        Self { uri: uri.into(), session: session.clone(), state, options, opened, fixed: None }
    }

    pub fn uri(&self) -> &str {
        &self.uri
    }

    /// The newest version that the session knows, at no request.
    pub fn version(&self) -> u64 {
        self.known().number()
    }

    pub fn schema(&self) -> SchemaRef {
        self.known().schema.all.arrow.clone()
    }

    pub fn key_column(&self) -> Option<String> {
        self.known().schema.key_column().map(|field| field.name().clone())
    }

    pub(crate) fn id(&self) -> Id {
        self.opened.table_id()
    }

    pub(crate) fn known(&self) -> Arc<Version> {
        let known = if self.fixed.is_some() { None } else { self.state.head.known() };
        known.filter(|known| known.table_id() == self.id()).unwrap_or_else(|| self.opened.clone())
    }

    /// Makes something, such as rows, for the table's schema. Another process may have just changed that.
    pub async fn with_schema<T>(&self, make: impl Fn(&SchemaRef) -> Result<T>) -> Result<T> {
        self.run(async {
            let schema =
                async |lag| Ok::<_, Error>(self.view_within(Source::Base, lag).await?.version.schema.clone());
            match make(&schema(SCHEMA_LAG).await?.all.arrow) {
                Err(error) if error.kind() == ErrorKind::SchemaMismatch => {
                    make(&schema(Duration::ZERO).await?.all.arrow)
                }
                outcome => outcome,
            }
        })
        .await
    }

    /// What a read of `source` sees, as fresh as the handle promises.
    pub(crate) async fn view(&self, source: Source) -> Result<Arc<View>> {
        self.view_within(source, self.options.freshness.lag()).await
    }

    pub(crate) async fn read_view<T, Read>(
        &self,
        source: Source,
        read: impl Fn(Arc<View>) -> Read,
    ) -> Result<T>
    where
        Read: Future<Output = Result<T>>,
    {
        self.read_from(self.view(source).await?, source, read).await
    }

    /// Reads a newer view if cleanup overtakes this one. Skipping what has vanished would lose the rows that
    /// have moved out of it.
    pub(crate) async fn read_from<T, Read>(
        &self,
        mut view: Arc<View>,
        source: Source,
        read: impl Fn(Arc<View>) -> Read,
    ) -> Result<T>
    where
        Read: Future<Output = Result<T>>,
    {
        let mut views_left = if self.fixed.is_some() { 0 } else { MAX_VIEWS };
        loop {
            let error = match read(view.clone()).await {
                Ok(value) => return Ok(value),
                Err(error) => Box::pin(self.state.explain(&view.version, error)).await,
            };
            if error.kind() != ErrorKind::SnapshotExpired || views_left == 0 {
                return Err(error);
            }
            (view, views_left) = (self.view_within(source, Duration::ZERO).await?, views_left - 1);
        }
    }

    pub(crate) async fn view_within(&self, source: Source, lag: Duration) -> Result<Arc<View>> {
        match (&self.fixed, source) {
            (Some(fixed), Source::Base) => Ok(View::of_base(fixed.version.clone())),
            (Some(fixed), _) => Ok(fixed.clone()),
            (None, Source::Base) => Ok(View::of_base(self.state.head.of_table(self.id(), lag).await?)),
            (None, _) => self.state.view(self.id(), lag).await,
        }
    }

    pub(crate) fn ensure_writable(&self) -> Result<()> {
        if self.fixed.is_some() {
            return Err(Error::invalid("a table opened at a version, tag or snapshot can't be changed"));
        }
        self.known().ensure_writable()
    }

    /// Wraps every public operation.
    pub(crate) async fn run<T>(&self, operation: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = match self.state.session.ensure_open() {
            Ok(()) => operation.await,
            Err(closed) => Err(closed),
        };
        outcome.map_err(self.blame())
    }

    /// Makes an error name the table. It owns what it needs, for streams that outlive the handle.
    pub(crate) fn blame(&self) -> impl Fn(Error) -> Error + Send + Sync + use<> {
        let uri = self.uri.clone();
        move |error| error.context(&uri)
    }
}

impl TableState {
    /// Says why a file of `version` is missing, if that is what the error is.
    pub async fn explain(&self, version: &Version, error: Error) -> Error {
        if error.kind() != ErrorKind::ObjectMissing {
            return error;
        }
        match self.head.last_manifest().await {
            Ok(newest) if newest.keeps(version) => lost(error),
            Err(other) if other.kind() != ErrorKind::TableNotFound => other,
            _ => expired(error),
        }
    }
}

pub(crate) fn expired(cause: impl Display) -> Error {
    ErrorKind::SnapshotExpired.error(format_args!("this state of the table is no longer stored: {cause}"))
}

pub(crate) fn lost(cause: impl Display) -> Error {
    Error::corrupt(format_args!("a file of the table is missing: {cause}"))
}
