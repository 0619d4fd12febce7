use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use tarn_runtime::{Error, ErrorKind, Result};

use crate::format::Id;
use crate::state::TableState;
use crate::version::Version;
use crate::wal::View;
use crate::{At, OpenOptions, Session, Source};

/// A handle on a table. It is cheap, and any number of threads may share it.
pub struct Table {
    uri: Arc<str>,
    pub(crate) session: Arc<Session>,
    pub(crate) state: Arc<TableState>,
    pub(crate) options: OpenOptions,
    opened: Arc<Version>,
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
            At::Version(number) => View::of_base(state.numbered(*number, lag).await?),
            At::Tag(name) => View::of_base(state.tagged(&state.head.within(lag).await?, name).await?),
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

    /// What a read of `source` sees, as fresh as the handle promises.
    pub(crate) async fn view(&self, source: Source) -> Result<Arc<View>> {
        let lag = self.options.freshness.lag();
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

    /// The newest version, once all that was pending is in it. A change that starts from there can't
    /// be undone by an older row that comes out of the WAL.
    pub(crate) async fn settled(&self) -> Result<Arc<Version>> {
        self.ensure_writable()?;
        self.state.merge_wal(self.id()).await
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
        let (uri, is_fixed) = (self.uri.clone(), self.fixed.is_some());
        move |error| match error.kind() {
            ErrorKind::ObjectMissing if is_fixed => expired(error).context(&uri),
            _ => error.context(&uri),
        }
    }
}

pub(crate) fn expired(cause: impl std::fmt::Display) -> Error {
    ErrorKind::SnapshotExpired.error(format_args!("this state of the table is no longer stored: {cause}"))
}
