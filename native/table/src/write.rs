//! Transactions that add or replace rows.

use std::sync::Arc;

use tarn_runtime::{Error, ErrorKind, Result};

use crate::commit::{Commit, publish, stamped};
use crate::format::{Content, FileKind, Id, KeyRun, Manifest};
use crate::keys::RunMerge;
use crate::schema::TableSchema;
use crate::scratch::Scratch;
use crate::stage::Staged;
use crate::state::TableState;
use crate::version::Version;
use crate::{At, Batches, OpenOptions, Session, Table};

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
        state.ensure_vacant().await?;
        let scratch = Scratch::new(&state.folder);
        let first = scratch.guard(async {
            let content = Content { schema: schema.stored.clone(), ..Default::default() };
            let mut manifest = Manifest { table_id: Id::random(), content, ..Default::default() };
            Staged::write(&state, &scratch, &schema, rows.stream).await?.add_to(&mut manifest);
            state.publish_first(stamped(manifest, 1, "create")).await
        });
        let first = first.await?;
        Ok(Self::new(session, uri, state, options, first))
    }

    /// Adds rows in one version, and returns it. Fails if the table has one of their keys.
    pub async fn append(&self, rows: Batches) -> Result<u64> {
        let scratch = Scratch::new(&self.state.folder);
        self.run(scratch.guard(async {
            let (start, staged) = self.stage(&scratch, rows).await?;
            if staged.rows == 0 {
                return Ok(start.number());
            }
            let commit = Commit::begin(&self.state, &start, "append").await?;
            Ok(add_rows(commit, &scratch, &staged, Vec::new(), Commit::draft).await?.number())
        }))
        .await
    }

    /// Replaces all rows in one version, and returns it. The schema stays, and indexes go.
    pub async fn overwrite(&self, rows: Batches) -> Result<u64> {
        let scratch = Scratch::new(&self.state.folder);
        self.run(scratch.guard(async {
            let (start, staged) = self.stage(&scratch, rows).await?;
            let mut commit = Commit::begin(&self.state, &start, "overwrite").await?;
            loop {
                let content = Content { schema: start.schema.stored.clone(), ..Default::default() };
                let mut draft = Manifest { content, ..commit.reset_draft()? };
                staged.add_to(&mut draft);
                if let Some(version) = commit.attempt(draft).await? {
                    return Ok(version.number());
                }
            }
        }))
        .await
    }

    async fn stage(&self, scratch: &Scratch, rows: Batches) -> Result<(Arc<Version>, Staged)> {
        self.known().schema.admit(&rows.schema)?;
        let start = self.settled().await?;
        let staged = Staged::write(&self.state, scratch, &start.schema, rows.stream).await?;
        Ok((start, staged))
    }
}

/// Commits staged rows on top of whatever has landed, provided that their keys are still free.
/// `checked` are the runs that are known not to have them.
pub(crate) async fn add_rows<'a>(
    mut commit: Commit<'a>,
    scratch: &Scratch,
    staged: &Staged,
    mut checked: Vec<KeyRun>,
    draft: impl Fn(&Commit<'a>) -> Result<Manifest>,
) -> Result<Arc<Version>> {
    let mut run_merge = None;
    loop {
        let mut draft = draft(&commit)?;
        if let Some(keys) = &staged.keys {
            let runs = &mut draft.content.key_runs;
            let unchecked: Vec<KeyRun> = runs.iter().filter(|run| !checked.contains(run)).copied().collect();
            keys.ensure_absent(&scratch.table, &unchecked).await?;
            checked.extend(unchecked);
            if run_merge.is_none() {
                run_merge = RunMerge::if_due(scratch, runs, keys.key_type).await?;
            }
            run_merge.iter().for_each(|merge| merge.apply(runs));
        }
        staged.add_to(&mut draft);
        if let Some(version) = commit.attempt(draft).await? {
            if let Some(unused) =
                run_merge.filter(|merge| !version.content().key_runs.contains(&merge.output))
            {
                scratch.discard(FileKind::KeyRun, unused.output.file.id).await;
            }
            return Ok(version);
        }
    }
}

impl TableState {
    pub async fn ensure_vacant(&self) -> Result<()> {
        match self.head.newest().await {
            Ok(_) => Err(exists()),
            Err(error) if error.kind() == ErrorKind::TableNotFound => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub async fn publish_first(&self, manifest: Manifest) -> Result<Arc<Version>> {
        publish(self, manifest, None).await?.ok_or_else(exists)
    }
}

fn exists() -> Error {
    ErrorKind::TableExists.error("there is already a table here")
}
