//! What truly happened: each version that was committed, read afterwards from the store's archive.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::calls::{Rows, rows_of};
use super::checker::{Check, ensure};
use super::store::{PREFIX, manifest_number};
use super::world::World;
use crate::format::{FileKind, GenerationName, Id};
use crate::maintenance::Reachable;
use crate::tests::scan;
use crate::version::{Origin, Version};
use crate::wal::View;
use crate::{OpenOptions, Source, Table};

pub struct Committed {
    pub version: Arc<Version>,
    pub time: Duration,
    pub rows: Rows,
}

/// From version 1 on.
pub struct History(pub Vec<Committed>);

impl History {
    /// Also checks that nothing was deleted while a kept version needed it.
    pub async fn read(world: &World) -> Check<Self> {
        let (archive, options) = (World::new(world.kind), OpenOptions::default());
        archive.contents.lock().objects = world.contents.lock().archive.clone();
        let session = archive.session(1 << 30, None);
        let state = session.state(&archive.uri(), &options.storage).await.unwrap();
        let (mut history, mut last_uses) = (Self(Vec::new()), BTreeMap::new());
        let commits = world.contents.lock().commits.clone();
        for (number, time) in (1..).zip(commits) {
            let before = history.0.last();
            let version =
                Version::load(&state.folder, Origin::Numbered(number), before.map(|last| &last.version));
            let (version, mut files) = (version.await.unwrap(), Reachable::default());
            let reached = files.add_version(&state.folder, &version).await;
            ensure!(reached.is_ok(), "a version is whole", "version {number}: {reached:?}");
            last_uses.extend(files.0.into_keys().map(|id| (id, number)));
            let rows = match before {
                _ if version.manifest.is_dropped => Rows::new(),
                Some(before) if before.version.content() == version.content() => before.rows.clone(),
                _ => {
                    let mut table = Table::new(&session, "", state.clone(), options.clone(), version.clone());
                    table.fixed = Some(View::of_base(version.clone()));
                    let rows = scan(&table, Source::Base).await.map(|rows| rows_of(&rows));
                    ensure!(rows.is_ok(), "a version is whole", "version {number}: {rows:?}");
                    distinct(&rows.unwrap())?
                }
            };
            history.0.push(Committed { version, time, rows });
        }
        for (path, newest) in &world.contents.lock().deletions {
            let is_garbage =
                history.is_garbage(path, history.version(*newest).version.oldest_number(), &last_uses);
            ensure!(is_garbage, "no live file is removed", "{path} was deleted at version {newest}");
        }
        Ok(history)
    }

    fn is_garbage(&self, path: &str, oldest: u64, last_uses: &BTreeMap<Id, u64>) -> bool {
        let Some(name) = path.strip_prefix(PREFIX) else { return true };
        if let Some((table, generation)) = name.strip_prefix("wal/").and_then(|rest| rest.split_once('/')) {
            let (table, generation) = (table.parse().unwrap(), GenerationName::parse(generation).unwrap());
            let needs = |kept: &Committed| {
                kept.table() == table && !kept.version.manifest.wal.has_passed(&generation)
            };
            return !self.0[oldest as usize - 1..].iter().any(needs);
        }
        let last_use = manifest_number(path).or_else(|| last_uses.get(&FileKind::parse(name)?.1).copied());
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
}

pub fn distinct(rows: &[(i64, i64)]) -> Check<Rows> {
    let distinct: Rows = rows.iter().copied().collect();
    ensure!(distinct.len() == rows.len(), "no key has two rows", "{rows:?}");
    Ok(distinct)
}
