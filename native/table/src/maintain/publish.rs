//! Publishes a version as Iceberg. The tag `.iceberg` names it, and so keeps its files from cleanup.

use std::sync::Arc;

use tarn_runtime::{Error, Result};

use super::compact::store_tail;
use super::{Policy, compact};
use crate::data::tail;
use crate::format::{Content, FileUse, ICEBERG_TAG, IcebergName, Id, Manifest, Tag};
use crate::iceberg::{Columns, announce, path_for_readers, published, write_publication};
use crate::log::{Commit, Version};
use crate::snapshot::Snapshot;
use crate::write::{Transaction, Transactor, write_tag_manifest};

/// Publishes what a tag keeps, or else the table as it is now. Returns the URI of the metadata file.
pub async fn publish_iceberg(transactor: &Transactor, tag: Option<&str>) -> Result<String> {
    if tag.is_none() {
        // A column that Iceberg can't hold is refused before anything is written again.
        let start = transactor.with_wal_merged().await?;
        Columns::of(start.schema())?;
        if start
            .content()
            .tail_fragment()
            .is_some_and(|tail| !tail.lenders.is_empty())
        {
            store_tail(transactor).await?;
        }
        compact(transactor, Policy::FOR_ICEBERG).await?;
    }
    let number = transactor
        .run_with_restarts(|transaction| commit_publication(transaction, tag))
        .await?;
    announce(transactor.log()).await?;
    let metadata = IcebergName::Metadata(number).object(transactor.log().folder());
    Ok(path_for_readers(metadata.uri()))
}

/// For the end of a maintenance, on a table that has the property `iceberg`.
pub async fn keep_iceberg_current(transactor: &Transactor) -> Result<()> {
    if transactor.snapshots.known().manifest.publishes_iceberg {
        let published = publish_iceberg(transactor, None).await;
        published.map_err(|error| error.context("it could not be published as Iceberg"))?;
    }
    Ok(())
}

/// Returns the publication's number.
async fn commit_publication(transaction: Transaction, tag: Option<&str>) -> Result<u64> {
    let (log, start) = (transaction.log(), &transaction.start.version);
    let target = match tag {
        Some(name) => log.tagged(start, name).await?,
        None => start.clone(),
    };
    let tagged = published(log, start).await?;
    let last = tagged
        .as_ref()
        .and_then(|tagged| tagged.manifest.publication.as_deref());
    match (&tagged, last) {
        (Some(_), None) => {
            return Err(Error::invalid(format_args!(
                "publishing needs the name {ICEBERG_TAG:?}, which a tag has"
            )));
        }
        (Some(tagged), Some(last))
            if last.table_uri == log.folder().uri() && have_same_rows(tagged, &target) =>
        {
            return Ok(last.number);
        }
        _ => {}
    }
    let mut manifest = target.manifest.clone();
    tail::store(log.folder(), &mut manifest.content).await?;
    let snapshot = Snapshot::of_base(&log.store, target.clone());
    // Each publication takes a version, so none before has had this version's number.
    let publication =
        write_publication(&snapshot, &transaction.new_files, last, start.number()).await?;
    let number = publication.number;
    let manifest = Manifest {
        publication: Some(Box::new(publication)),
        ..manifest
    };
    let new_tag = Tag {
        name: ICEBERG_TAG.to_owned(),
        version: target.number(),
        manifest: write_tag_manifest(&transaction.new_files, manifest).await?,
    };
    let draft = |commit: &Commit| {
        let mut draft = commit.independent_draft()?;
        if !commit.base.keeps(&target) {
            return Err(commit.conflict("the version was cleaned up"));
        }
        // The last publication's files are safe to use again only for as long as its tag is there. One that was made
        // and withdrawn meanwhile leaves no tag, but may have had this one's number.
        if draft.iceberg_tag() != start.manifest.iceberg_tag()
            || draft.last_publication_version != start.manifest.last_publication_version
        {
            return Err(commit.conflict("another writer published the table"));
        }
        draft.last_publication_version = draft.version;
        draft.tags.retain(|tag| tag.name != ICEBERG_TAG);
        draft.tags.push(new_tag.clone());
        Ok(draft)
    };
    transaction
        .begin_commit("publish")
        .await?
        .run(draft)
        .await?;
    Ok(number)
}

fn have_same_rows(one: &Arc<Version>, other: &Arc<Version>) -> bool {
    let files_of_rows = |content: &Content| -> Vec<Id> {
        let files = content.files().into_iter();
        files
            .filter(|(purpose, _)| {
                matches!(
                    purpose,
                    FileUse::List(_) | FileUse::Fragment(_) | FileUse::Deletions
                )
            })
            .map(|(_, file)| file.id)
            .collect()
    };
    one.content().schema == other.content().schema
        && files_of_rows(one.content()) == files_of_rows(other.content())
}
