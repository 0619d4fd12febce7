//! Reads all that a table keeps, from the store and not from any cache.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{Error, ErrorKind, Result};
use tarn_store::checksum;
use tarn_vector::{Query, Segment};

use super::reachable::{Reachable, Reached};
use crate::Table;
use crate::deleted::Deleted;
use crate::format::{FileKind, Index};
use crate::fragment::FragmentReader;
use crate::index::VectorColumn;
use crate::keys::{Cursors, Entries, Run};
use crate::row_set::RowSet;
use crate::scan::BaseScan;
use crate::schema::Projection;
use crate::state::TableState;
use crate::version::Version;
use crate::wal::View;

const PARALLEL_FILES: usize = 8;

#[derive(Debug, Default)]
pub struct Verification {
    pub version: u64,
    pub versions: u64,
    /// Generations included.
    pub files: u64,
    pub base_rows: u64,
    pub problems: BTreeSet<String>,
}

impl Table {
    /// Checks every file of every kept version and tag. In the newest version, it also checks the keys
    /// against the rows, and that each index has all of its rows. A fixed handle checks its own view alone.
    pub async fn verify(&self) -> Result<Verification> {
        self.run(async {
            let state = self.state.without_cache();
            let view = match &self.fixed {
                Some(fixed) => fixed.clone(),
                None => state.view(self.id(), Duration::ZERO).await?,
            };
            let version = &view.version;
            let mut report = Verification {
                version: version.number(),
                base_rows: version.content().rows,
                ..Default::default()
            };
            let first = if self.fixed.is_some() { version.number() } else { version.oldest_number() };
            report.check_files(&state, &view, first).await?;
            report.note(check_rows(&state, version).await)?;
            for index in &version.content().indexes {
                report.note(check_index(&state, version, index).await)?;
            }
            if !report.problems.is_empty() && state.head.last_manifest().await?.oldest_number() > first {
                return Err(
                    ErrorKind::Conflict.error("a cleanup removed versions while they were being read")
                );
            }
            Ok(report)
        })
        .await
    }
}

impl Verification {
    async fn check_files(&mut self, state: &TableState, view: &View, first: u64) -> Result<()> {
        let (newest, mut reachable) = (&view.version, Reachable::default());
        let earlier = state.load_versions(first..=newest.number().saturating_sub(1), newest);
        let mut versions = stream::iter([Ok(newest.clone())])
            .chain(earlier.take(newest.number().saturating_sub(first) as usize));
        while let Some(version) = versions.next().await {
            self.versions += 1;
            self.note(async { reachable.add_version(&state.folder, &version?).await }.await)?;
        }
        let files = stream::iter(reachable.0.into_values()).map(|file| check_file(state, file));
        let generations = state.open_generations(newest.table_id(), view.pending.clone());
        let generations = generations
            .and_then(|generation| async move { generation.rows(&newest.schema.all).await.map(drop) });
        let mut outcomes = files.buffer_unordered(PARALLEL_FILES).chain(generations).boxed();
        while let Some(outcome) = outcomes.next().await {
            self.files += 1;
            self.note(outcome)?;
        }
        Ok(())
    }

    /// Only damage is a finding. Any other error ends the check.
    fn note(&mut self, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error) if matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::ObjectMissing) => {
                self.problems.insert(error.to_string());
                Ok(())
            }
            outcome => outcome,
        }
    }
}

async fn check_file(state: &TableState, file: Reached) -> Result<()> {
    let table = &state.folder;
    match file {
        Reached::Link => Ok(()),
        Reached::Fragment(fragment) => FragmentReader::open(table, &fragment).await?.verify(&fragment).await,
        Reached::Deletions(file) => Deleted::load(table, &[file]).await.map(drop),
        Reached::KeyRun(run) => Run::open(table, run).await?.verify().await,
        Reached::IndexSegment(file) => {
            Segment::open(FileKind::IndexSegment.object(table, file.id), file.head)
                .await?
                .for_each_row(|_, _| {})
                .await
        }
    }
}

/// Stands for a set of keys with their rows, in whatever order they come.
#[derive(Default, PartialEq)]
struct Digest(u64);

impl Digest {
    fn add(&mut self, key: &[u8], row_id: u64) {
        self.0 = self.0.wrapping_add(checksum([checksum(key), row_id].map(u64::to_le_bytes).as_flattened()));
    }
}

async fn check_rows(state: &Arc<TableState>, version: &Arc<Version>) -> Result<()> {
    let (schema, content) = (&version.schema, version.content());
    let key = schema.key().ok().map(|(_, key_type)| key_type);
    let key_column: Projection = schema.columns_where(|column| Some(column.id) == schema.stored.key_field_id);
    let (mut windows, mut rows, mut in_rows) =
        (BaseScan::of(version, key_column).windows(state), 0, Digest::default());
    while let Some(window) = windows.try_next().await? {
        rows += window.rows.num_rows() as u64;
        let mut keys = Entries::default();
        key.map_or(Ok(()), |key| key.collect(window.rows.column(0), 0, &mut keys)).map_err(Error::corrupt)?;
        keys.iter().zip(window.row_ids()).for_each(|((key, _), row_id)| in_rows.add(key, row_id));
    }
    if rows != content.rows {
        return Err(Error::corrupt(format_args!(
            "the manifest counts {} rows, and the fragments have {rows}",
            content.rows
        )));
    }
    let Some(key_type) = key else { return Ok(()) };
    let (mut last, mut in_runs) = (None::<Vec<u8>>, Digest::default());
    let visit = |key: &[u8], row_id| {
        if last.as_deref() >= Some(key) {
            return Err(Error::corrupt(format_args!(
                "key {} has two rows, or is out of order",
                key_type.show(key)
            )));
        }
        key.clone_into(last.get_or_insert_default());
        in_runs.add(key, row_id);
        Ok(false)
    };
    Cursors::start(&state.folder, &content.key_runs, version.deleted(&state.folder).await?)
        .await?
        .visit(visit)
        .await?;
    if in_runs == in_rows { Ok(()) } else { Err(Error::corrupt("the key runs do not match the rows")) }
}

async fn check_index(state: &Arc<TableState>, version: &Arc<Version>, index: &Index) -> Result<()> {
    let column = VectorColumn::with_id(version, index.field_id).map_err(Error::corrupt)?;
    let problem = |what: &str| {
        Err(Error::corrupt(format_args!("the index of {:?} {what}", column.column.field.name())))
    };
    let (mut indexed, mut records) = (RowSet::default(), 0);
    for segment in state.open_segments(index).await? {
        segment.for_each_row(|_, row_id| (indexed.0.insert(row_id), records += 1).1).await?;
    }
    if [records, indexed.count_in(0..index.end_row_id)] != [index.rows; 2] {
        return problem("has a row twice, or has rows that it should not");
    }
    let covered = BaseScan { row_ids: 0..index.end_row_id, ..BaseScan::of(version, Projection::none()) };
    let left_out = RowSet(covered.row_set(state).await?.0 - indexed.0);
    let (mut windows, metric) = (
        BaseScan { only: Some(left_out), ..BaseScan::of(version, column.alone()) }.windows(state),
        index.metric.parse()?,
    );
    while let Some(window) = windows.try_next().await? {
        if column
            .floats(&window.rows)?
            .chunks(column.dimensions)
            .any(|vector| Query::new(metric, vector).is_ok())
        {
            return problem("lacks rows that it should have");
        }
    }
    Ok(())
}
