//! The names in the WAL.

use std::sync::Arc;

use tarn_runtime::Result;
use tarn_store::{Folder, Watch};

use crate::data::NewFiles;
use crate::format::{
    Feature, GenerationName, Id, Manifest, SweepMark, epoch_folder_name, wal_folder,
};
use crate::log::Version;

pub struct Listing {
    table_id: Id,
    first_epoch: u64,
    pub generations: Vec<GenerationName>,
    marks: Vec<SweepMark>,
    watch: Option<Watch>,
}

impl Listing {
    /// Of the epochs that are live in `version`, and of all later ones.
    pub async fn take(table: &Folder, version: &Version) -> Result<Arc<Self>> {
        let (table_id, first_epoch) = (version.table_id(), version.manifest.wal.oldest_epoch);
        let wal = wal_folder(table, table_id);
        let (listed, watch) = wal
            .list_watched(&epoch_folder_name(first_epoch), usize::MAX)
            .await?;
        let names = || listed.iter().map(|listed| listed.name.as_str());
        Ok(Arc::new(Self {
            table_id,
            first_epoch,
            generations: names().filter_map(GenerationName::parse).collect(),
            marks: names().filter_map(SweepMark::parse).collect(),
            watch,
        }))
    }

    /// Whether a listing for that version would ask for the same.
    pub fn is_of(&self, version: &Version) -> bool {
        (self.table_id, self.first_epoch) == (version.table_id(), version.manifest.wal.oldest_epoch)
    }

    pub fn has_same_names(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || self.marks == other.marks && self.generations == other.generations
    }

    /// Without one, a listing would look the same after the table is dropped.
    pub fn has_mark(&self) -> bool {
        !self.marks.is_empty()
    }

    pub fn is_unchanged_on_disk(&self) -> bool {
        self.watch.as_ref().is_some_and(Watch::is_unchanged)
    }
}

/// Whether the table's WAL should have a mark. The local disk needs none, since a view takes no trips there.
pub fn needs_marks(table: &Folder, manifest: &Manifest) -> bool {
    table.is_remote()
        && manifest.uses(Feature::SweepMarks)
        && manifest.content.schema.key_field_id.is_some()
}

/// Gives a WAL its first mark, for a manifest that is about to be committed.
pub async fn put_first_mark(new_files: &NewFiles, manifest: &Manifest) -> Result<()> {
    if !needs_marks(new_files.folder(), manifest) {
        return Ok(());
    }
    let mark = SweepMark::after(0).object(new_files.folder(), manifest.table_id);
    let id = new_files.adopt(mark.clone());
    new_files
        .upload(id, async move { mark.put(Default::default()).await })
        .await
}
