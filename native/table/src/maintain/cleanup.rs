//! Deletes what no kept version, tag or running writer needs.
//!
//! A running writer's files are in no version yet, so they look like orphans. Age tells them apart, and the
//! cutoff makes a wrong guess harmless:
//!
//! ```text
//! writer    begins a file at 10:00                                  sees the cutoff, and fails
//! cleanup                            commits "nothing before 10:01"                              deletes it
//! ```
//!
//! Both compare the same two numbers, so no clock need be right. If the writer commits first, the cleanup
//! finds its version, and keeps its files.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use tarn_runtime::{Result, now_micros};
use tarn_store::Listed;

use super::Reachable;
use crate::format::{
    ASIDE, Cutoff, FileKind, GenerationName, IcebergName, Id, Rule, SweepMark, VERSIONS, WAL,
    version_of,
};
use crate::iceberg::{announce, published};
use crate::log::{Commit, Log, Version};
use crate::wal::needs_marks;
use crate::write::Transactor;

/// What a cleanup removed, or would.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cleanup {
    pub oldest_version: u64,
    pub versions: u64,
    pub generations: u64,
    /// All others.
    pub files: u64,
    pub bytes: u64,
}

/// An object whose name Tarn could have given. No other is ever deleted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stored {
    Manifest(u64),
    Mark { table_id: Id, mark: SweepMark },
    File(Id),
    Generation { table_id: Id, name: GenerationName },
    SetAside { table_id: Id },
    Iceberg(IcebergName),
}

/// The objects that are garbage as of one manifest, under one cutoff.
pub struct Sweep {
    newest: Arc<Version>,
    cutoff: Cutoff,
    /// Manifests come first, oldest first, so that a listing never takes an old one for the newest.
    garbage: Vec<(Stored, Listed)>,
    /// The marks in the table's own WAL that a new one would replace.
    old_marks: Vec<String>,
    has_marks: bool,
}

/// What [`clean_up`] would remove.
pub async fn plan_cleanup(transactor: &Transactor, older_than: Duration) -> Result<Cleanup> {
    Ok(plan_by_age(transactor, older_than).await?.report())
}

/// Keeps every version that has been the newest within `older_than`, and the files that were begun within it.
pub async fn clean_up(transactor: &Transactor, older_than: Duration) -> Result<Cleanup> {
    clean_up_while(transactor, older_than, |_| true).await
}

/// For a cleanup that nobody has asked for. It deletes nothing if the retention is raised or ended while it plans.
pub(super) async fn clean_up_by_retention(
    transactor: &Transactor,
    retention: Duration,
) -> Result<Cleanup> {
    let is_wanted = |newest: &Version| newest.retention().is_some_and(|now| now <= retention);
    clean_up_while(transactor, retention, is_wanted).await
}

async fn clean_up_while(
    transactor: &Transactor,
    older_than: Duration,
    is_wanted: impl Fn(&Version) -> bool,
) -> Result<Cleanup> {
    let mut sweep = plan_by_age(transactor, older_than).await?;
    if !sweep.garbage.is_empty() {
        commit_cutoff(transactor.log(), &mut sweep, is_wanted).await?;
    }
    sweep.delete(transactor.log()).await
}

async fn plan_by_age(transactor: &Transactor, older_than: Duration) -> Result<Sweep> {
    transactor.ensure_writable()?;
    // A writer's clock may be ahead of this one, and no age at all must still mean all.
    let until = if older_than.is_zero() {
        u64::MAX
    } else {
        now_micros().saturating_sub(older_than.as_micros() as u64)
    };
    let mut sweep = Sweep::plan(transactor.log(), Some(until)).await?;
    sweep.newest.ensure_table(transactor.snapshots.table_id())?;
    // A cleanup's own commit is a version too. If each went after the last one's, an idle table would never be done.
    if let [(Stored::Manifest(number), _)] = sweep.garbage[..]
        && number >= sweep.newest.oldest_number()
    {
        sweep.cutoff = sweep.newest.manifest.cutoff;
        sweep.garbage.clear();
    }
    Ok(sweep)
}

/// Commits the cutoff, and then spares the files of the versions that came between the plan and that commit.
async fn commit_cutoff(
    log: &Log,
    sweep: &mut Sweep,
    is_wanted: impl Fn(&Version) -> bool,
) -> Result<()> {
    let begun = sweep
        .garbage
        .iter()
        .filter_map(|(stored, _)| stored.begun_micros(&sweep.newest));
    let begun_micros = begun.max().map_or(0, |last| last + 1);
    let draft = |commit: &Commit| {
        if !is_wanted(&commit.base) {
            return Err(commit.conflict("the retention was changed"));
        }
        let mut draft = commit.independent_draft()?;
        draft.cutoff.oldest_version = draft.cutoff.oldest_version.max(sweep.cutoff.oldest_version);
        draft.cutoff.begun_micros = draft.cutoff.begun_micros.max(begun_micros);
        Ok(draft)
    };
    let no_files = log.new_files();
    let committed = Commit::begin(log, &sweep.newest, &no_files, "cleanup")
        .await?
        .run(draft)
        .await?;
    let planned_at = sweep.newest.number();
    let files_since = |newest: Arc<Version>| async move {
        let mut kept = Reachable::default();
        let first = newest.oldest_number().max(planned_at + 1);
        kept.add_versions(log, first..=newest.number(), &newest)
            .await?;
        Ok(kept)
    };
    sweep.spare(&log.read_history(committed, files_since).await?);
    Ok(())
}

impl Sweep {
    /// Under the newest manifest's cutoff, or one that is moved up to the time `until`.
    pub async fn plan(log: &Log, until: Option<u64>) -> Result<Self> {
        let stored = &list(log).await?;
        let plan = |newest: Arc<Version>| async move {
            newest.ensure_writable()?;
            let oldest = log.last_until(&newest, until.unwrap_or(0)).await?;
            let mut cutoff = newest.manifest.cutoff;
            cutoff.oldest_version = oldest.number();
            cutoff.begun_micros = cutoff
                .begun_micros
                .max(until.map_or(0, |until| until.min(now_micros() + 1)));
            let publications = kept_publications(log, &oldest, &newest).await?;
            let is_garbage = |stored: &Stored| match (stored, stored.begun_micros(&newest)) {
                (_, Some(begun_micros)) => begun_micros < cutoff.begun_micros,
                (Stored::Manifest(number), _) => *number < oldest.number(),
                (Stored::Generation { name, .. }, _) => oldest.manifest.wal.has_passed(name),
                (Stored::Iceberg(IcebergName::Hint), _) => publications.is_none(),
                (Stored::Iceberg(IcebergName::Metadata(number)), _) => !publications
                    .as_ref()
                    .is_some_and(|kept| kept.contains(number)),
                _ => false,
            };
            let garbage = stored
                .iter()
                .filter(|(stored, _)| is_garbage(stored))
                .cloned()
                .collect();
            let own_mark = |stored: &Stored| match stored {
                Stored::Mark { table_id, mark } if *table_id == newest.table_id() => {
                    Some(mark.version)
                }
                _ => None,
            };
            let is_old_mark =
                |stored| own_mark(stored).is_some_and(|version| version < newest.number());
            let old_marks = stored.iter().filter(|(stored, _)| is_old_mark(stored));
            let mut sweep = Self {
                newest: newest.clone(),
                cutoff,
                garbage,
                old_marks: old_marks.map(|(_, listed)| listed.name.clone()).collect(),
                has_marks: stored.iter().any(|(stored, _)| own_mark(stored).is_some()),
            };
            let mut kept = Reachable::default();
            // Most old files are in one of these two, and only for the rest need some of the versions between be read.
            kept.add_version(log.folder(), &newest).await?;
            kept.add_version(log.folder(), &oldest).await?;
            sweep.spare(&kept);
            let files = sweep
                .garbage
                .iter()
                .filter(|(stored, _)| matches!(stored, Stored::File(_)));
            if let Some(last_begun) = files
                .filter_map(|(file, _)| file.begun_micros(&newest))
                .max()
            {
                kept.add_late_arrivals(log, oldest.number() + 1, &newest, last_begun + 1)
                    .await?;
                sweep.spare(&kept);
            }
            Ok(sweep)
        };
        log.read_history(log.head.last_manifest().await?, plan)
            .await
    }

    pub async fn delete(self, log: &Log) -> Result<Cleanup> {
        let report = self.report();
        let (table, table_id) = (log.folder(), self.newest.table_id());
        // The last publisher may have crashed, and left readers with a publication that is about to go.
        if self.newest.manifest.iceberg_tag().is_some() && Rule::CleanupAnnouncesFirst.holds() {
            announce(log).await?;
        }
        let is_announced = |(stored, _): &(Stored, Listed)| matches!(stored, Stored::Iceberg(_));
        let takes_announced_files = self.garbage.iter().any(is_announced);
        let (mut manifests, mut marks, mut others) = (Vec::new(), Vec::new(), Vec::new());
        let mut changes_the_wal = false;
        for (stored, listed) in self.garbage {
            changes_the_wal |=
                matches!(stored, Stored::Generation { table_id: own, .. } if own == table_id);
            match stored {
                Stored::Manifest(_) => manifests.push(listed.name),
                Stored::Mark { .. } => marks.push(listed.name),
                _ => others.push(listed.name),
            }
        }
        // Before a generation goes, its WAL's marks change: a table gets a new one, and a dropped table loses all.
        // A table that has marks keeps getting them even from a process that reaches its bucket as a local folder.
        let has_marks = self.has_marks || needs_marks(table, &self.newest.manifest);
        if changes_the_wal && has_marks && Rule::SweepLeavesAMark.holds() {
            SweepMark::after(self.newest.number())
                .object(table, table_id)
                .put(Default::default())
                .await?;
            others.extend(self.old_marks);
        }
        table.delete_in_order(&manifests).await?;
        table.delete_all(&marks).await?;
        table.delete_all(&others).await?;
        // The table may have been published again since the plan, under one of those names.
        if takes_announced_files {
            announce(log).await?;
        }
        tracing::debug!("{}: {report:?}", log.folder().uri());
        Ok(report)
    }

    fn spare(&mut self, kept: &Reachable) {
        self.garbage
            .retain(|(stored, _)| !matches!(stored, Stored::File(id) if kept.contains(id)));
    }

    fn report(&self) -> Cleanup {
        let mut report = Cleanup {
            oldest_version: self.cutoff.oldest_version,
            ..Default::default()
        };
        for (stored, listed) in &self.garbage {
            report.bytes += listed.size;
            *match stored {
                Stored::Manifest(_) => &mut report.versions,
                Stored::Generation { .. } => &mut report.generations,
                _ => &mut report.files,
            } += 1;
        }
        report
    }
}

impl Stored {
    fn parse(name: &str) -> Option<Self> {
        let name = name.split('#').next()?;
        let in_table_folder = |name: &str| {
            let (table_id, rest) = name.split_once('/')?;
            Some((table_id.parse().ok()?, GenerationName::parse(rest)?))
        };
        match name.split_once('/')? {
            (VERSIONS, rest) => version_of(rest).map(Self::Manifest),
            (WAL, rest) => {
                let generation = in_table_folder(rest)
                    .map(|(table_id, name)| Self::Generation { table_id, name });
                let (table_id, rest) = rest.split_once('/')?;
                generation.or_else(|| {
                    Some(Self::Mark {
                        table_id: table_id.parse().ok()?,
                        mark: SweepMark::parse(rest)?,
                    })
                })
            }
            (ASIDE, rest) => in_table_folder(rest).map(|(table_id, _)| Self::SetAside { table_id }),
            _ => IcebergName::parse(name)
                .map(Self::Iceberg)
                .or_else(|| FileKind::parse(name).map(|(_, id)| Self::File(id))),
        }
    }

    /// For what goes by its age: a file, or the WAL of another table that was or will be in this place.
    fn begun_micros(&self, newest: &Version) -> Option<u64> {
        match *self {
            Self::File(id) => Some(id.begun_micros()),
            Self::Generation { table_id, .. }
            | Self::Mark { table_id, .. }
            | Self::SetAside { table_id } => {
                (table_id != newest.table_id()).then(|| table_id.begun_micros())
            }
            Self::Manifest(_) | Self::Iceberg(_) => None,
        }
    }
}

/// The numbers that kept versions have published as Iceberg under. `None` if the table is not published. A withdrawn
/// publication can have a higher number, since a commit by the first release forgets `last_publication_version`.
async fn kept_publications(
    log: &Log,
    oldest: &Arc<Version>,
    newest: &Arc<Version>,
) -> Result<Option<RangeInclusive<u64>>> {
    let numbers = async |version| {
        let tagged = published(log, version).await?;
        let publication = tagged
            .as_ref()
            .and_then(|tagged| tagged.manifest.publication.as_ref());
        Result::<_>::Ok(
            publication.map(|publication| (publication.first_number, publication.number)),
        )
    };
    let Some((first, last)) = numbers(newest).await? else {
        return Ok(None);
    };
    let first = numbers(oldest)
        .await?
        .map_or(first, |(_, number)| number.max(first).min(last));
    Ok(Some(first..=last))
}

async fn list(log: &Log) -> Result<Vec<(Stored, Listed)>> {
    let list_folder = |folder: &'static str| async move {
        let listing = log.folder().child(folder).list_everything().await?;
        let named = listing.into_iter().map(|listed| Listed {
            name: format!("{folder}/{}", listed.name),
            ..listed
        });
        Result::<_>::Ok(
            named
                .filter_map(|listed| Some((Stored::parse(&listed.name)?, listed)))
                .collect::<Vec<_>>(),
        )
    };
    let mut folders = BTreeSet::from(FileKind::ALL.map(FileKind::folder));
    folders.extend([VERSIONS, WAL, ASIDE]);
    let mut stored = try_join_all(folders.into_iter().map(list_folder))
        .await?
        .concat();
    stored.sort_by_key(|(stored, _)| *stored);
    Ok(stored)
}
