//! Names for versions. A tag has its own copy of the manifest, so that it keeps that version alone from cleanup.

use std::time::Duration;

use tarn_runtime::{Error, Result};

use super::Transactor;
use crate::data::NewFiles;
use crate::format::{FileKind, Id, Manifest, ManifestName, Tag};
use crate::log::{Commit, Version, position_of_tag};

const MAX_TAG_BYTES: usize = 128;
const MAX_TAGS: usize = 4096;

/// Names a version, or else the table as it is now, pending rows included. Returns the tag's version.
pub async fn create_tag(transactor: &Transactor, name: &str, version: Option<u64>) -> Result<u64> {
    put_tag(transactor, version, "tag", name, |tags, tag| {
        if name.is_empty() || name.len() > MAX_TAG_BYTES || name.contains(char::is_control) {
            return Err(Error::invalid(format_args!(
                "a tag's name has 1 to {MAX_TAG_BYTES} bytes and no control characters"
            )));
        }
        if position_of_tag(tags, name).is_ok() {
            return Err(Error::invalid(format_args!("tag {name:?} already exists")));
        }
        if tags.len() >= MAX_TAGS {
            return Err(Error::invalid(format_args!(
                "a table has at most {MAX_TAGS} tags"
            )));
        }
        tags.push(tag);
        Ok(())
    })
    .await
}

/// Like [`create_tag`], for a tag that exists.
pub async fn move_tag(transactor: &Transactor, name: &str, version: Option<u64>) -> Result<u64> {
    put_tag(transactor, version, "move tag", name, |tags, tag| {
        position_of_tag(tags, name).map(|at| tags[at] = tag)
    })
    .await
}

pub async fn delete_tag(transactor: &Transactor, name: &str) -> Result<()> {
    let draft = |commit: &Commit| {
        let mut draft = commit.independent_draft()?;
        draft.tags.remove(position_of_tag(&draft.tags, name)?);
        Ok(draft)
    };
    transactor
        .change_manifest("delete tag", draft)
        .await
        .map(drop)
}

async fn put_tag(
    transactor: &Transactor,
    version: Option<u64>,
    operation: &'static str,
    name: &str,
    put: impl Fn(&mut Vec<Tag>, Tag) -> Result<()>,
) -> Result<u64> {
    let put = &put;
    transactor
        .run_with_restarts(|transaction| async move {
            let target = match version {
                Some(number) => transaction.log().numbered(number, Duration::MAX).await?,
                None => transaction.start.version.clone(),
            };
            let manifest =
                write_tag_manifest(&transaction.new_files, target.manifest.clone()).await?;
            let draft = |commit: &Commit| {
                let mut draft = commit.independent_draft()?;
                if !commit.base.keeps(&target) {
                    return Err(commit.conflict("the version was cleaned up"));
                }
                put(
                    &mut draft.tags,
                    Tag {
                        name: name.to_owned(),
                        version: target.number(),
                        manifest,
                    },
                )
                .map(|()| draft)
            };
            transaction
                .begin_commit(operation)
                .await?
                .run(draft)
                .await?;
            Ok(target.number())
        })
        .await
}

pub async fn write_tag_manifest(new_files: &NewFiles, manifest: Manifest) -> Result<Id> {
    let (id, object) = new_files.new_file(FileKind::Tag);
    // With a commit id of its own, it is never taken for the numbered manifest in a cache.
    let manifest = Manifest {
        commit_id: id,
        tags: Vec::new(),
        ..manifest
    };
    let bytes = Version::new(manifest, ManifestName::Tag(id), None)?.encode();
    new_files
        .upload(id, async move { object.put(bytes).await })
        .await
        .map(|()| id)
}
