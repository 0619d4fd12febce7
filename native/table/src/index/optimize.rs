use std::sync::Arc;

use futures::future::try_join_all;
use tarn_runtime::{Error, Result};
use tarn_vector::{Builder, Segment};

use super::VectorColumn;
use super::steps::Requires;
use crate::deleted::Deleted;
use crate::format::{File, FileKind, Index};
use crate::rows::Purpose;
use crate::scratch::Scratch;
use crate::state::TableState;
use crate::version::Version;

impl Index {
    /// At most how many of its rows are deleted.
    pub(crate) fn stale_rows(&self, deleted: &Deleted) -> u64 {
        deleted.count_in(0..self.end_row_id).saturating_sub(self.deleted_before)
    }
}

impl TableState {
    pub async fn open_segments(&self, index: &Index) -> Result<Vec<Segment>> {
        let open =
            |file: &File| Segment::open(FileKind::IndexSegment.object(&self.folder, file.id), file.head);
        try_join_all(index.segments.iter().map(open)).await
    }

    /// Brings the column's index up to date. A missing one stays so while there are no vectors to train it on.
    pub(super) async fn optimize(
        self: &Arc<Self>,
        builder: &Builder,
        scratch: &Scratch,
        version: &Arc<Version>,
        name: &str,
    ) -> Result<u64> {
        let column = VectorColumn::named(version, name)?;
        let content = version.content();
        let settings = content.settings(column.column.id).unwrap_or_default();
        let Some(recipe) = &settings.index else {
            return Err(Error::invalid(format_args!("column {name:?} has no index to optimize")));
        };
        let old = content.index(column.column.id).filter(|index| !index.segments.is_empty());
        if old.map_or(Ok(true), |old| old.needs_training(content.rows))?
            && let Some(trained) = self.train(builder, version, name, &recipe.options()?).await?
        {
            let whole = self.build_part(builder, scratch, version, &trained, (0, 1)).await?;
            return self.commit_parts(version, scratch, &trained, vec![whole], Requires::NoChange).await;
        }
        let Some(old) = old else { return Ok(version.number()) };
        let deleted = version.deleted(&self.folder).await?;
        let (added, stale_rows) =
            (column.scan(self, version, old.end_row_id..u64::MAX).await?, old.stale_rows(deleted));
        if added.0 + stale_rows == 0 && old.segments.len() == 1 {
            return Ok(version.number());
        }
        let segments = self.open_segments(old).await?;
        let source = |row_ids| column.gather(self, version, row_ids, Purpose::Bulk);
        let (id, object) = scratch.new_file(FileKind::IndexSegment);
        let is_live = |row_id| !deleted.contains(row_id);
        let (built, partitions) = builder
            .optimize(
                (&segments, (stale_rows > 0).then_some(&is_live)),
                added,
                old.target_rows(content.rows)?,
                &source,
                object.upload(),
            )
            .await?;
        let index = Index {
            partitions: partitions as u32,
            end_row_id: version.manifest.next_row_id,
            deleted_before: deleted.count_in(0..version.manifest.next_row_id),
            rows: built.rows,
            segments: vec![File { id, size_bytes: built.size_bytes, head: built.head }],
            ..old.clone()
        };
        self.commit_index(version, scratch, index, settings, Requires::NoChange).await
    }
}
