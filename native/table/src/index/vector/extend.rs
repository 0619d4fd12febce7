//! Brings a vector index up to date: adds the new rows, drops the deleted ones, and evens out the partitions.

use tarn_runtime::{Error, Result};

use super::build::train_if_any;
use super::{
    VectorColumn, build_part, builder, growth, join_parts, open_segments, segment_file, settings,
};
use crate::format::{Features, FileKind, Index};
use crate::index::{IndexWork, NewIndex, stale_rows};
use crate::snapshot::Purpose;

/// `None` if the index is up to date, or is missing and has no vectors to be trained on.
pub async fn extend(work: &IndexWork, name: &str) -> Result<Option<NewIndex>> {
    let content = work.snapshot.content();
    let column = VectorColumn::named(work.snapshot.schema(), name)?;
    let settings = settings::of_column(content, column.column.id).unwrap_or_default();
    let Some(recipe) = &settings.index else {
        return Err(Error::invalid(format_args!(
            "column {name:?} has no index to optimize"
        )));
    };
    let old = content
        .index(column.column.id)
        .filter(|index| !index.segments.is_empty());
    let needs_training = old.map_or(Ok(true), |old| growth::needs_training(old, content.rows))?;
    if needs_training
        && let Some(trained) = train_if_any(work, name, &settings::options_of(recipe)?).await?
    {
        let whole = build_part(work, &trained, 0, 1).await?;
        return Ok(Some(NewIndex {
            expects_old_index: true,
            ..join_parts(&trained, vec![whole])?
        }));
    }
    let Some(old) = old else { return Ok(None) };
    let index = with_new_rows(work, &column, old).await?;
    Ok(index.map(|index| NewIndex {
        features: Features::default(),
        index,
        expects_old_index: true,
        record_settings: settings::recorder(settings, true),
    }))
}

/// Writes all segments again as one, with the model that they have.
async fn with_new_rows(
    work: &IndexWork,
    column: &VectorColumn,
    old: &Index,
) -> Result<Option<Index>> {
    let snapshot = &work.snapshot;
    let deleted = snapshot.deleted().await?;
    let (new_rows, new_vectors) = column.scan(snapshot, old.end_row_id..u64::MAX).await?;
    let stale = stale_rows(old, deleted);
    if new_rows + stale == 0 && old.segments.len() == 1 {
        return Ok(None);
    }
    let segments = open_segments(snapshot.folder(), old).await?;
    let source = |row_ids| column.gather(snapshot, row_ids, Purpose::Bulk);
    let (id, object) = work.new_files.new_file(FileKind::IndexSegment);
    let is_live = |row_id| !deleted.contains(row_id);
    let target_rows = growth::target_rows(old, snapshot.content().rows)?;
    let (built, partitions) = builder(work)
        .optimize(
            (&segments, (stale > 0).then_some(&is_live)),
            (new_rows, new_vectors),
            target_rows,
            &source,
            object.upload(),
        )
        .await?;
    let end_row_id = snapshot.version.manifest.next_row_id;
    Ok(Some(Index {
        partitions: partitions as u32,
        end_row_id,
        deleted_before: deleted.count_in(0..end_row_id),
        rows: built.rows,
        segments: vec![segment_file(id, &built)],
        additions: Vec::new(),
        origin: None,
        ..old.clone()
    }))
}
