//! Earlier states of a table: finding them, naming them, and going back to them.

use std::sync::Arc;
use std::time::Duration;

use tarn_runtime::{Error, ErrorKind, Result, unknown_name};

use crate::commit::Commit;
use crate::format::{FileKind, Id, Manifest, Tag};
use crate::scratch::Scratch;
use crate::state::TableState;
use crate::version::{Origin, Version};
use crate::{Source, Table, frame};

const MAX_TAG_BYTES: usize = 128;
const MAX_TAGS: usize = 4096;

impl Table {
    /// Names the table as it is now, pending rows included. Returns the version that the tag keeps.
    pub async fn create_tag(&self, name: &str) -> Result<u64> {
        let scratch = Scratch::new(&self.state.folder);
        self.run(scratch.guard(async {
            if name.is_empty() || name.len() > MAX_TAG_BYTES || name.contains(char::is_control) {
                return Err(Error::invalid(format_args!(
                    "a tag's name has 1 to {MAX_TAG_BYTES} bytes and no control characters"
                )));
            }
            let start = self.settled().await?;
            let manifest = write_tag_manifest(&scratch, start.manifest.clone()).await?;
            let mut commit = Commit::begin(&self.state, &start, "tag").await?;
            loop {
                let mut draft = commit.draft()?;
                if draft.tags.iter().any(|tag| tag.name == name) {
                    return Err(Error::invalid(format_args!("tag {name:?} already exists")));
                }
                if draft.tags.len() >= MAX_TAGS {
                    return Err(Error::invalid(format_args!("a table has at most {MAX_TAGS} tags")));
                }
                draft.tags.push(Tag { name: name.to_owned(), version: start.number(), manifest });
                if commit.attempt(draft).await?.is_some() {
                    return Ok(start.number());
                }
            }
        }))
        .await
    }

    /// Each tag's name and version, oldest first.
    pub async fn tags(&self) -> Result<Vec<(String, u64)>> {
        let view = self.run(self.view(Source::Base)).await?;
        Ok(view.version.manifest.tags.iter().map(|tag| (tag.name.clone(), tag.version)).collect())
    }

    /// Commits a new version with the rows and indexes of a tag.
    pub async fn restore_tag(&self, name: &str) -> Result<u64> {
        self.run(async {
            let newest = self.state.head.of_table(self.id(), Duration::ZERO).await?;
            self.restore(self.state.tagged(&newest, name).await?).await
        })
        .await
    }

    pub async fn restore_version(&self, number: u64) -> Result<u64> {
        self.run(async { self.restore(self.state.numbered(number, Duration::ZERO).await?).await }).await
    }

    async fn restore(&self, target: Arc<Version>) -> Result<u64> {
        target.ensure_table(self.id())?;
        let start = self.settled().await?;
        let mut commit = Commit::begin(&self.state, &start, "restore").await?;
        loop {
            let draft = Manifest { content: target.content().clone(), ..commit.reset_draft()? };
            if let Some(version) = commit.attempt(draft).await? {
                return Ok(version.number());
            }
        }
    }
}

pub(crate) async fn write_tag_manifest(scratch: &Scratch, manifest: Manifest) -> Result<Id> {
    let (id, object) = scratch.new_file(FileKind::Tag);
    // With a commit id of its own, it is never taken for the numbered manifest in a cache.
    let manifest = Manifest { commit_id: id, tags: Vec::new(), ..manifest };
    object.put(frame::encode(frame::MANIFEST, &manifest).into()).await.map(|()| id)
}

impl TableState {
    pub async fn numbered(&self, number: u64, lag: Duration) -> Result<Arc<Version>> {
        match Version::load(&self.folder, Origin::Numbered(number), self.head.known().as_ref()).await {
            Err(error) if error.kind() == ErrorKind::ObjectMissing => {
                let newest = self.head.within(lag).await?.number();
                Err(ErrorKind::VersionNotFound
                    .error(format_args!("there is no version {number}; the newest is {newest}")))
            }
            outcome => outcome,
        }
    }

    pub async fn tagged(&self, newest: &Arc<Version>, name: &str) -> Result<Arc<Version>> {
        let tags = &newest.manifest.tags;
        let unknown = || {
            ErrorKind::VersionNotFound.error(unknown_name(
                "tag",
                name,
                tags.iter().map(|tag| tag.name.as_str()),
            ))
        };
        let tag = tags.iter().find(|tag| tag.name == name).ok_or_else(unknown)?;
        Version::load(&self.folder, Origin::Tag(tag.manifest), Some(newest)).await
    }
}
