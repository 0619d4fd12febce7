use std::sync::Arc;

use tarn_runtime::{Error, ErrorKind, Result};

use crate::commit::{Outcome, publish, stamped};
use crate::format::{Content, Cutoff, Manifest};
use crate::schema::TableSchema;
use crate::scratch::Scratch;
use crate::stage::Staged;
use crate::state::TableState;
use crate::version::Version;
use crate::{At, Batches, OpenOptions, Session, Table};

/// A place without a table. It may have the marker of a dropped one, whose numbers the next table goes on from.
pub struct Vacancy<'a> {
    state: &'a TableState,
    marker: Option<Arc<Version>>,
}

impl Table {
    pub(crate) async fn create(
        session: &Arc<Session>,
        uri: &str,
        options: OpenOptions,
        key: Option<&str>,
        rows: Batches,
    ) -> Result<Self> {
        if !matches!(options.at, At::Newest) {
            return Err(Error::invalid("a new table can't be made at a version or tag"));
        }
        let schema = Arc::new(TableSchema::create(&rows.schema, key)?);
        let state = session.state(uri, &options.storage).await?;
        let (vacancy, scratch) = (state.vacancy().await?, Scratch::new(&state));
        state.ensure_can_commit().await?;
        let first = scratch.guard(async {
            let manifest = Manifest {
                table_id: scratch.new_id(),
                content: Content { schema: schema.stored.clone(), ..Default::default() },
                last_field_id: schema.all.columns.len() as u32,
                ..Default::default()
            };
            let staged = Staged::write(&state, &scratch, &schema, rows.stream).await?;
            vacancy.fill(&scratch, staged.added_to(manifest), "create").await
        });
        let first = first.await?;
        Ok(Self::new(session, uri, state, options, first))
    }
}

impl TableState {
    pub async fn vacancy(&self) -> Result<Vacancy<'_>> {
        match self.head.last_manifest().await {
            Ok(last) if last.manifest.is_dropped => Ok(Vacancy { state: self, marker: Some(last) }),
            Ok(_) => Err(exists()),
            Err(error) if error.kind() == ErrorKind::TableNotFound => {
                Ok(Vacancy { state: self, marker: None })
            }
            Err(error) => Err(error),
        }
    }
}

impl Vacancy<'_> {
    pub async fn fill(self, scratch: &Scratch, manifest: Manifest, operation: &str) -> Result<Arc<Version>> {
        let mut first = stamped(manifest, self.marker.as_deref(), operation);
        let begun_micros = self.marker.map_or(0, |marker| marker.manifest.cutoff.begun_micros);
        first.cutoff = Cutoff { oldest_version: first.version, begun_micros };
        match publish(self.state, scratch, first, None).await? {
            Outcome::Won(version) => Ok(version),
            Outcome::Lost(_) => Err(exists()),
        }
    }
}

fn exists() -> Error {
    ErrorKind::TableExists.error("there is already a table here")
}
