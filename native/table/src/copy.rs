use std::collections::HashMap;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::Result;
use tarn_store::{Folder, Object, Storage, without_secrets};

use crate::commit::COPY;
use crate::format::{Content, File, FileKind, Id, Manifest};
use crate::scratch::Scratch;
use crate::tags::write_tag_manifest;
use crate::wal::View;
use crate::{Source, Table};

const PARALLEL_COPIES: usize = 16;

/// Files get new ids, since an id says when its file was begun, and a sweep of the target goes by that.
struct Copies<'a> {
    source: &'a Folder,
    target: &'a Scratch,
    new_ids: HashMap<Id, Id>,
    planned: Vec<PlannedCopy>,
}

struct PlannedCopy {
    from: Object,
    to: Object,
    size_bytes: u64,
    new_id: Id,
}

impl Table {
    /// Makes a new table of this one's rows, indexes and tags, and writes nothing here. The manifest
    /// goes last, so a half-made copy never opens. `storage` defaults to this table's.
    pub async fn copy_to(&self, uri: &str, storage: Option<Storage>) -> Result<()> {
        let storage = storage.unwrap_or_else(|| self.options.storage.clone());
        let blame_target = |error: crate::Error| error.context(without_secrets(uri));
        let target = self.session.state(uri, &storage).await.map_err(blame_target)?;
        let (vacancy, scratch) = (target.vacancy().await.map_err(blame_target)?, Scratch::new(&target));
        let copy = async {
            let manifest =
                self.run(self.read_view(Source::All, |view| self.copy_files(view, &scratch))).await?;
            vacancy.fill(&scratch, manifest, COPY).await.map(drop).map_err(blame_target)
        };
        scratch.guard(copy).await
    }

    /// Returns the copy's manifest.
    async fn copy_files(&self, view: Arc<View>, target: &Scratch) -> Result<Manifest> {
        view.version.ensure_writable()?;
        let (source, table_id) = (&self.state.folder, target.new_id());
        let mut copies = Copies { source, target, new_ids: HashMap::new(), planned: Vec::new() };
        // The copy's history starts anew.
        let mut manifest = Manifest {
            table_id,
            reset_version: 0,
            last_restore_version: 0,
            last_removal_version: 0,
            former_names: Vec::new(),
            streams: Vec::new(),
            ..view.version.manifest.clone()
        };
        copies.plan(&mut manifest.content).await?;
        for tag in &mut manifest.tags {
            let tagged = self.state.tagged(&view.version, &tag.name).await?;
            let mut copy = Manifest { table_id, version: 0, ..tagged.manifest.clone() };
            copies.plan(&mut copy.content).await?;
            (tag.version, tag.manifest) = (0, write_tag_manifest(target, copy).await?);
        }
        let generations: Vec<_> =
            self.state.open_generations(self.id(), view.pending.clone()).try_collect().await?;
        for (name, generation) in view.pending.iter().zip(generations) {
            let (from, to) = (name.object(source, self.id()), name.object(&target.table, table_id));
            let new_id = target.adopt(to.clone());
            copies.planned.push(PlannedCopy { from, to, size_bytes: generation.size_bytes(), new_id });
        }
        let copy = |PlannedCopy { from, to, size_bytes, new_id }| {
            target.store(new_id, async move { from.copy_to(&to, size_bytes).await })
        };
        stream::iter(copies.planned).map(copy).buffer_unordered(PARALLEL_COPIES).try_collect::<()>().await?;
        Ok(manifest)
    }
}

impl Copies<'_> {
    /// Makes `content` refer to the copies of its files.
    async fn plan(&mut self, content: &mut Content) -> Result<()> {
        content.unseal(self.source, 0).await?;
        let Content { fragments, deletions, key_runs, indexes, .. } = content;
        fragments.iter_mut().for_each(|fragment| self.rename(FileKind::Fragment, &mut fragment.file));
        deletions.iter_mut().for_each(|file| self.rename(FileKind::Deletions, file));
        key_runs.iter_mut().for_each(|run| self.rename(FileKind::KeyRun, &mut run.file));
        let segments = indexes.iter_mut().flat_map(|index| &mut index.segments);
        segments.for_each(|file| self.rename(FileKind::IndexSegment, file));
        content.seal(self.target).await
    }

    fn rename(&mut self, kind: FileKind, file: &mut File) {
        file.id = *self.new_ids.entry(file.id).or_insert_with(|| {
            let (new_id, to) = self.target.new_file(kind);
            let from = kind.object(self.source, file.id);
            self.planned.push(PlannedCopy { from, to, size_bytes: file.size_bytes, new_id });
            new_id
        });
    }
}
