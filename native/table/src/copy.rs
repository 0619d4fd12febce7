use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::Result;
use tarn_store::{Folder, Object};

use crate::commit::stamped;
use crate::format::{Content, FileKind, Id, Manifest};
use crate::scratch::Scratch;
use crate::tags::write_tag_manifest;
use crate::{Source, Table};

const PARALLEL_COPIES: usize = 16;

impl Table {
    /// Makes a new table of this one's rows, indexes and tags, and writes nothing here. The manifest
    /// goes last, so a half-made copy never opens. `storage` defaults to this table's.
    pub async fn copy_to(&self, uri: &str, storage: Option<Vec<(String, String)>>) -> Result<()> {
        let storage = storage.unwrap_or_else(|| self.options.storage.clone());
        let blame_target = |error: crate::Error| error.context(uri);
        let target = self.session.state(uri, &storage).await.map_err(blame_target)?;
        target.ensure_vacant().await.map_err(blame_target)?;
        let manifest = self.run(self.copy_files(&target.folder)).await?;
        target.publish_first(stamped(manifest, 1, "copy")).await.map(drop).map_err(blame_target)
    }

    /// Returns the copy's manifest.
    async fn copy_files(&self, target: &Folder) -> Result<Manifest> {
        let (source, table_id) = (&self.state.folder, Id::random());
        let view = self.view(Source::All).await?;
        view.version.ensure_writable()?;
        let mut manifest = Manifest { table_id, reset_version: 0, ..view.version.manifest.clone() };
        let mut files = HashMap::new();
        collect_files(source, &manifest.content, &mut files).await?;
        for tag in &mut manifest.tags {
            let tagged = self.state.tagged(&view.version, &tag.name).await?;
            collect_files(source, tagged.content(), &mut files).await?;
            tag.version = 0;
            let copy = Manifest { table_id, version: 0, ..tagged.manifest.clone() };
            tag.manifest = write_tag_manifest(&Scratch::new(target), copy).await?;
        }

        let named = |((kind, id), size): ((FileKind, Id), u64)| {
            (kind.object(source, id), kind.object(target, id), size)
        };
        let mut copies: Vec<(Object, Object, u64)> = files.into_iter().map(named).collect();
        let generations: Vec<_> =
            self.state.open_generations(self.id(), view.pending.clone()).try_collect().await?;
        for (name, generation) in view.pending.iter().zip(generations) {
            copies.push((
                name.object(source, self.id()),
                name.object(target, table_id),
                generation.size_bytes(),
            ));
        }
        let copy = |(from, to, size): (Object, Object, u64)| async move { from.copy_to(&to, size).await };
        stream::iter(copies).map(copy).buffer_unordered(PARALLEL_COPIES).try_collect::<()>().await?;
        Ok(manifest)
    }
}

/// Adds the size of every file that `content` refers to.
async fn collect_files(
    table: &Folder,
    content: &Content,
    sizes: &mut HashMap<(FileKind, Id), u64>,
) -> Result<()> {
    let fragments = content.fragments_from(table, 0).await?;
    let files = (fragments.iter().map(|fragment| (FileKind::Fragment, fragment.file)))
        .chain(content.lists.iter().map(|list| (FileKind::List, list.file)))
        .chain(content.key_runs.iter().map(|run| (FileKind::KeyRun, run.file)))
        .chain(
            content
                .indexes
                .iter()
                .flat_map(|index| &index.segments)
                .map(|file| (FileKind::IndexSegment, *file)),
        );
    sizes.extend(files.map(|(kind, file)| ((kind, file.id), file.size_bytes)));
    Ok(())
}
