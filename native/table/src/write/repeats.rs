//! Finds out whether staged files have been committed before.
//!
//! The newest version is not enough to tell: a compaction, an overwrite or a restore may have taken the fragments out
//! of it again. Each manifest therefore names the last version that removed fragments. Any fragment that the table
//! has had is in the newest version, or in the version just before one of those removals.

use std::collections::BTreeSet;
use std::sync::Arc;

use tarn_runtime::{Error, ErrorKind, Result};
use tarn_store::Folder;

use crate::data::{StagedRows, fragment_list};
use crate::format::{ManifestName, Rule};
use crate::log::{Log, Version};

/// A version that is known not to have the files, nor to come after one that had them.
#[derive(Clone, Copy)]
pub struct Uncommitted {
    pub version: u64,
    /// A later commit gave its rows ids from this one on.
    pub next_row_id: u64,
}

pub async fn ensure_never_committed(
    log: &Log,
    staged: &StagedRows,
    since: Uncommitted,
    newest: &Arc<Version>,
) -> Result<()> {
    let table = log.folder();
    ensure_not_in(staged, table, newest, since).await?;
    if staged.fragments.is_empty() || before_last_removal(newest, since).is_none() {
        return Ok(());
    }
    let check_removed = |newest: Arc<Version>| async move {
        let mut version = newest.clone();
        while let Some(number) = before_last_removal(&version, since) {
            if number < newest.oldest_number() {
                return Err(ErrorKind::Conflict.error(
                    "a cleanup removed the versions that would show whether these writes have been \
                         committed; nothing was changed",
                ));
            }
            version = Version::load(table, ManifestName::Numbered(number), Some(&version)).await?;
            ensure_not_in(staged, table, &version, since).await?;
        }
        Ok(())
    };
    log.read_history(newest.clone(), check_removed).await
}

async fn ensure_not_in(
    staged: &StagedRows,
    table: &Folder,
    version: &Version,
    since: Uncommitted,
) -> Result<()> {
    let committed =
        fragment_list::fragments_from(table, version.content(), since.next_row_id).await?;
    let mut files: BTreeSet<_> = committed.iter().map(|fragment| fragment.file.id).collect();
    if staged
        .fragments
        .iter()
        .all(|fragment| files.insert(fragment.file.id))
    {
        return Ok(());
    }
    Err(Error::invalid(
        "a staged write is given twice, or has been committed",
    ))
}

/// The version before the last removal of fragments, if it is late enough to have had the files.
fn before_last_removal(version: &Version, since: Uncommitted) -> Option<u64> {
    let number = version
        .manifest
        .last_removal_version
        .min(version.number())
        .checked_sub(1)?;
    (number > since.version && Rule::RemovedFragmentsAreChecked.holds()).then_some(number)
}
