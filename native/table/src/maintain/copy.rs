//! Copies a table to another location, and writes nothing to the first.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{Error, Result};
use tarn_store::{Folder, Object};

use crate::data::{NewFiles, fragment_list};
use crate::format::{Content, File, FileKind, Id, Manifest};
use crate::log::{COPY, Log};
use crate::snapshot::{Snapshot, Snapshots, Source};
use crate::wal::put_first_mark;
use crate::write::write_tag_manifest;

const PARALLEL_COPIES: usize = 16;

/// Files get new ids, since an id says when its file was begun, and a sweep of the target goes by that.
struct Copies<'a> {
    source: &'a Folder,
    target: &'a NewFiles,
    new_ids: HashMap<Id, Id>,
    planned: Vec<PlannedCopy>,
}

struct PlannedCopy {
    from: Object,
    to: Object,
    size_bytes: u64,
    new_id: Id,
}

/// Makes a new table of the source's rows, indexes and tags. The manifest goes last, so a half-made copy never opens.
/// The two functions say in an error which table it is about.
pub async fn copy(
    source: &Snapshots,
    name_source: impl Fn(Error) -> Error,
    target: &Log,
    name_target: impl Fn(Error) -> Error,
) -> Result<()> {
    let location = target.empty_location().await.map_err(&name_target)?;
    let new_files = target.new_files();
    let work = async {
        let manifest = source.read(Source::All, |snapshot| {
            copy_files(source.log(), snapshot, &new_files)
        });
        let manifest = manifest.await.map_err(name_source)?;
        put_first_mark(&new_files, &manifest)
            .await
            .map_err(&name_target)?;
        location
            .commit_first(&new_files, manifest, COPY)
            .await
            .map(drop)
            .map_err(&name_target)
    };
    new_files.guard(work).await
}

/// Returns the copy's manifest.
async fn copy_files(log: &Log, snapshot: Snapshot, target: &NewFiles) -> Result<Manifest> {
    let version = &snapshot.version;
    version.ensure_writable()?;
    let source = snapshot.folder();
    let table_id = target.new_id();
    let mut copies = Copies {
        source,
        target,
        new_ids: HashMap::new(),
        planned: Vec::new(),
    };
    // The copy's history starts anew.
    let mut manifest = Manifest {
        table_id,
        reset_version: 0,
        last_restore_version: 0,
        last_removal_version: 0,
        last_lease_end_version: 0,
        last_publication_version: 0,
        former_names: Vec::new(),
        streams: Vec::new(),
        ..version.manifest.clone()
    };
    copies.plan(&mut manifest.content).await?;
    for mut tag in std::mem::take(&mut manifest.tags) {
        let tagged = log.tagged(version, &tag.name).await?;
        // Its files name the source's.
        if tagged.manifest.publication.is_some() {
            continue;
        }
        let mut tag_manifest = Manifest {
            table_id,
            version: 0,
            ..tagged.manifest.clone()
        };
        copies.plan(&mut tag_manifest.content).await?;
        tag.version = 0;
        tag.manifest = write_tag_manifest(target, tag_manifest).await?;
        manifest.tags.push(tag);
    }
    let generations: Vec<_> = snapshot.open_pending_generations().try_collect().await?;
    for (name, generation) in snapshot.pending_generations().iter().zip(generations) {
        let from = name.object(source, version.table_id());
        let to = name.object(target.folder(), table_id);
        let new_id = target.adopt(to.clone());
        copies.planned.push(PlannedCopy {
            from,
            to,
            size_bytes: generation.size_bytes(),
            new_id,
        });
    }
    let copy_one =
        |PlannedCopy {
             from,
             to,
             size_bytes,
             new_id,
         }| { target.upload(new_id, async move { from.copy_to(&to, size_bytes).await }) };
    stream::iter(copies.planned)
        .map(copy_one)
        .buffer_unordered(PARALLEL_COPIES)
        .try_collect::<()>()
        .await?;
    Ok(manifest)
}

impl Copies<'_> {
    /// Makes `content` refer to the copies of its files. A list holds the ids of files, so it is written anew.
    async fn plan(&mut self, content: &mut Content) -> Result<()> {
        fragment_list::move_into_manifest(self.source, content, 0).await?;
        content.visit_files(|purpose, file| self.rename(purpose.kind(), file));
        fragment_list::move_into_lists(self.target, content).await
    }

    fn rename(&mut self, kind: FileKind, file: &mut File) {
        let new_id = *self.new_ids.entry(file.id).or_insert_with(|| {
            let (new_id, to) = self.target.new_file(kind);
            let from = kind.open(self.source, file);
            self.planned.push(PlannedCopy {
                from,
                to,
                size_bytes: file.size_bytes,
                new_id,
            });
            new_id
        });
        file.id = new_id;
        file.held.clear();
    }
}
