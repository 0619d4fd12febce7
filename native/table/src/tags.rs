//! Names for versions. A tag has its own copy of the manifest, so that it keeps that version alone from cleanup.

use std::sync::Arc;
use std::time::Duration;

use tarn_runtime::{Error, ErrorKind, Result, unknown_name};

use crate::commit::Commit;
use crate::format::{FileKind, Id, Manifest, Tag};
use crate::scratch::Scratch;
use crate::state::TableState;
use crate::version::{Origin, Version};
use crate::{Source, Table};

const MAX_TAG_BYTES: usize = 128;
const MAX_TAGS: usize = 4096;

impl Table {
    /// Names a version, or else the table as it is now, pending rows included. Returns the tag's version.
    pub async fn create_tag(&self, name: &str, version: Option<u64>) -> Result<u64> {
        self.put_tag(version, "tag", name, |tags, tag| {
            if name.is_empty() || name.len() > MAX_TAG_BYTES || name.contains(char::is_control) {
                return Err(Error::invalid(format_args!(
                    "a tag's name has 1 to {MAX_TAG_BYTES} bytes and no control characters"
                )));
            }
            if position(tags, name).is_ok() {
                return Err(Error::invalid(format_args!("tag {name:?} already exists")));
            }
            if tags.len() >= MAX_TAGS {
                return Err(Error::invalid(format_args!("a table has at most {MAX_TAGS} tags")));
            }
            tags.push(tag);
            Ok(())
        })
        .await
    }

    /// Like [`Self::create_tag`], for a tag that exists.
    pub async fn move_tag(&self, name: &str, version: Option<u64>) -> Result<u64> {
        self.put_tag(version, "move tag", name, |tags, tag| position(tags, name).map(|at| tags[at] = tag))
            .await
    }

    pub async fn delete_tag(&self, name: &str) -> Result<()> {
        let draft = |commit: &Commit| {
            let mut draft = commit.independent_draft()?;
            draft.tags.remove(position(&draft.tags, name)?);
            Ok(draft)
        };
        self.run(self.commit_alone("delete tag", draft)).await.map(drop)
    }

    /// Each tag's name and version, oldest first.
    pub async fn tags(&self) -> Result<Vec<(String, u64)>> {
        let view = self.run(self.view(Source::Base)).await?;
        Ok(view.version.manifest.tags.iter().map(|tag| (tag.name.clone(), tag.version)).collect())
    }

    async fn put_tag(
        &self,
        version: Option<u64>,
        operation: &'static str,
        name: &str,
        put: impl Fn(&mut Vec<Tag>, Tag) -> Result<()>,
    ) -> Result<u64> {
        let put = &put;
        self.transact_anew(|start, scratch| async move {
            let target = match version {
                Some(number) => self.state.numbered(number, Duration::MAX).await?,
                None => start.clone(),
            };
            let manifest = write_tag_manifest(&scratch, target.manifest.clone()).await?;
            let draft = |commit: &Commit| {
                let mut draft = commit.independent_draft()?;
                if !commit.base.keeps(&target) {
                    return Err(commit.conflict("the version was cleaned up"));
                }
                put(&mut draft.tags, Tag { name: name.to_owned(), version: target.number(), manifest })
                    .map(|()| draft)
            };
            Commit::begin(&self.state, &start, &scratch, operation).await?.run(draft).await?;
            Ok(target.number())
        })
        .await
    }
}

pub(crate) async fn write_tag_manifest(scratch: &Scratch, manifest: Manifest) -> Result<Id> {
    let (id, object) = scratch.new_file(FileKind::Tag);
    // With a commit id of its own, it is never taken for the numbered manifest in a cache.
    let manifest = Manifest { commit_id: id, tags: Vec::new(), ..manifest };
    let bytes = Version::new(manifest, Origin::Tag(id), None)?.encode();
    scratch.store(id, async move { object.put(bytes).await }).await.map(|()| id)
}

fn position(tags: &[Tag], name: &str) -> Result<usize> {
    let names = || tags.iter().map(|tag| tag.name.as_str());
    names()
        .position(|known| known == name)
        .ok_or_else(|| ErrorKind::VersionNotFound.error(unknown_name("tag", name, names())))
}

impl TableState {
    pub async fn tagged(&self, newest: &Arc<Version>, name: &str) -> Result<Arc<Version>> {
        let tags = &newest.manifest.tags;
        Version::load(&self.folder, Origin::Tag(tags[position(tags, name)?].manifest), Some(newest)).await
    }
}
