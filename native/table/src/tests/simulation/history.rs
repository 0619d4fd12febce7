//! What truly happened: each version that was committed, read afterwards from the store's archive.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;

use super::checker::{Check, ensure};
use super::rows::{Rows, cells_of, loose_names, rows_of};
use super::store::{PREFIX, manifest_number};
use super::world::World;
use crate::format::ManifestName;
use crate::format::{FileKind, GenerationName, Id, SweepMark};
use crate::log::Version;
use crate::maintain::Reachable;
use crate::snapshot::Snapshots;
use crate::tests::scan;
use crate::wal::WalView;
use crate::{OpenOptions, Source, Table};

/// A row's cells that are not null, by the ids of their columns.
pub type Cells = BTreeMap<u32, i64>;

pub struct Committed {
    pub version: Arc<Version>,
    pub time: Duration,
    pub rows: Rows,
    cells: BTreeMap<i64, Cells>,
}

/// From version 1 on.
pub struct History(pub Vec<Committed>);

impl History {
    /// Also checks that nothing was deleted while a kept version needed it.
    pub async fn read(world: &World) -> Check<Self> {
        let (archive, options) = (World::new(world.kind), OpenOptions::default());
        archive.contents.lock().objects = world.contents.lock().archive.clone();
        let session = archive.session(1 << 30, None);
        let state = session
            .state(&archive.uri(), &options.storage)
            .await
            .unwrap();
        let (mut history, mut last_uses) = (Self(Vec::new()), BTreeMap::new());
        let commits = world.contents.lock().commits.clone();
        for (number, time) in (1..).zip(commits) {
            let before = history.0.last();
            let version = Version::load(
                state.wal.log.folder(),
                ManifestName::Numbered(number),
                before.map(|last| &last.version),
            );
            let (version, mut files) = (version.await.unwrap(), Reachable::default());
            let reached = files.add_version(state.wal.log.folder(), &version).await;
            ensure!(
                reached.is_ok(),
                "a version is whole",
                "version {number}: {reached:?}"
            );
            last_uses.extend(
                files
                    .files
                    .into_keys()
                    .chain(files.held.into_keys())
                    .map(|id| (id, number)),
            );
            let mut committed = Committed {
                version: version.clone(),
                time,
                rows: Rows::new(),
                cells: BTreeMap::new(),
            };
            match before {
                _ if version.manifest.is_dropped => {}
                Some(before) if before.version.content() == version.content() => {
                    committed.rows = before.rows.clone();
                    committed.cells = before.cells.clone();
                }
                _ => {
                    let base =
                        Snapshots::fixed_at(state.wal.clone(), WalView::of_base(version.clone()));
                    let table = Table::new(&session, "", state.clone(), options.clone(), base);
                    let rows = scan(&table, Source::Base).await;
                    ensure!(
                        rows.is_ok(),
                        "a version is whole",
                        "version {number}: {rows:?}"
                    );
                    committed.fill(&rows.unwrap())?;
                }
            }
            history.0.push(committed);
        }
        for (path, newest) in &world.contents.lock().deletions {
            let is_garbage = history.is_garbage(
                path,
                history.version(*newest).version.oldest_number(),
                &last_uses,
            );
            ensure!(
                is_garbage,
                "no live file is removed",
                "{path} was deleted at version {newest}"
            );
        }
        Ok(history)
    }

    fn is_garbage(&self, path: &str, oldest: u64, last_uses: &BTreeMap<Id, u64>) -> bool {
        let Some(name) = path.strip_prefix(PREFIX) else {
            return true;
        };
        if let Some((table, generation)) = name
            .strip_prefix("wal/")
            .and_then(|rest| rest.split_once('/'))
        {
            let table = table.parse().unwrap();
            let Some(generation) = GenerationName::parse(generation) else {
                return SweepMark::parse(generation).is_some();
            };
            let needs = |kept: &Committed| {
                kept.table() == table && !kept.version.manifest.wal.has_passed(&generation)
            };
            return !self.0[oldest as usize - 1..].iter().any(needs);
        }
        let last_use =
            manifest_number(path).or_else(|| last_uses.get(&FileKind::parse(name)?.1).copied());
        last_use.is_none_or(|number| number < oldest)
    }

    pub fn version(&self, number: u64) -> &Committed {
        &self.0[number as usize - 1]
    }

    /// Those that were the newest at some moment between the two.
    pub fn during(&self, start: Duration, end: Duration) -> &[Committed] {
        let until = |time| self.0.partition_point(|committed| committed.time <= time);
        &self.0[until(start).saturating_sub(1)..until(end)]
    }
}

impl Committed {
    pub fn number(&self) -> u64 {
        self.version.number()
    }

    pub fn table(&self) -> Id {
        self.version.table_id()
    }

    pub fn operation(&self) -> &str {
        &self.version.manifest.operation
    }

    /// The id of the column that has this name.
    pub fn column(&self, name: &str) -> Option<u32> {
        let mut columns = self.version.schema.all.columns.iter();
        columns
            .find(|column| column.field.name() == name)
            .map(|column| column.id)
    }

    pub fn has_column(&self, id: u32) -> bool {
        self.version.schema.stored.field_ids.contains(&id)
    }

    pub fn cells_of(&self, key: i64) -> Cells {
        self.cells.get(&key).cloned().unwrap_or_default()
    }

    fn fill(&mut self, rows: &RecordBatch) -> Check {
        self.rows = distinct(&rows_of(rows))?;
        for name in loose_names(rows.schema_ref()) {
            let id = self.column(name).unwrap();
            for (key, cell) in cells_of(rows, name) {
                self.cells.entry(key).or_default().insert(id, cell);
            }
        }
        Ok(())
    }
}

pub fn distinct(rows: &[(i64, i64)]) -> Check<Rows> {
    let distinct: Rows = rows.iter().copied().collect();
    ensure!(
        distinct.len() == rows.len(),
        "no key has two rows",
        "{rows:?}"
    );
    Ok(distinct)
}
