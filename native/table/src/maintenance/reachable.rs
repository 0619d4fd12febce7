//! The files that some versions and their tags refer to.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use futures::TryStreamExt;
use tarn_runtime::Result;
use tarn_store::Folder;

use crate::format::{Content, File, Fragment, Id, KeyRun};
use crate::state::TableState;
use crate::version::{Origin, Version};

/// What it takes to read a file.
pub enum Reached {
    /// A tag's manifest or a list, which was read on the way.
    Link,
    Fragment(Fragment),
    Deletions(File),
    KeyRun(KeyRun),
    IndexSegment(File),
}

#[derive(Default)]
pub struct Reachable(pub BTreeMap<Id, Reached>);

impl Reachable {
    pub async fn add_versions(
        &mut self,
        state: &TableState,
        numbers: RangeInclusive<u64>,
        like: &Arc<Version>,
    ) -> Result<()> {
        let mut versions = state.load_versions(numbers, like);
        while let Some(version) = versions.try_next().await? {
            self.add_version(&state.folder, &version).await?;
        }
        Ok(())
    }

    pub async fn add_version(&mut self, table: &Folder, version: &Arc<Version>) -> Result<()> {
        self.add_content(table, version.content()).await?;
        for tag in &version.manifest.tags {
            if self.0.insert(tag.manifest, Reached::Link).is_none() {
                let tagged = Version::load(table, Origin::Tag(tag.manifest), Some(version)).await?;
                self.add_content(table, tagged.content()).await?;
            }
        }
        Ok(())
    }

    async fn add_content(&mut self, table: &Folder, content: &Content) -> Result<()> {
        self.0.extend(content.deletions.iter().map(|file| (file.id, Reached::Deletions(*file))));
        self.0.extend(content.key_runs.iter().map(|run| (run.file.id, Reached::KeyRun(*run))));
        let segments = content.indexes.iter().flat_map(|index| &index.segments);
        self.0.extend(segments.map(|file| (file.id, Reached::IndexSegment(*file))));
        self.add_fragments(&content.fragments);
        for list in &content.lists {
            if self.0.insert(list.file.id, Reached::Link).is_none() {
                self.add_fragments(&list.load(table).await?.fragments);
            }
        }
        Ok(())
    }

    fn add_fragments(&mut self, fragments: &[Fragment]) {
        for fragment in fragments {
            // Its statistics are a slice of a manifest or list, which they would keep in memory.
            let bare = || Reached::Fragment(Fragment { statistics: Default::default(), ..fragment.clone() });
            self.0.entry(fragment.file.id).or_insert_with(bare);
        }
    }
}
