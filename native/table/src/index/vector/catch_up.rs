//! Adds new rows to a vector index as a segment of their own, with the model that the index has.
//!
//! Each segment costs a search a little. So a new one takes in the additions before it unless they are much larger,
//! by encoding their rows again.

use tarn_runtime::Result;

use super::extend::extend;
use super::{VectorColumn, builder, growth, open_segment, segment_file};
use crate::format::{Features, FileKind, Index, IndexAddition};
use crate::index::{IndexWork, NewIndex, stale_rows};

/// Fewer rows are quicker to search without an index.
const MIN_ROWS: u64 = if cfg!(test) { 2 } else { 1024 };
/// What one step reads of vectors.
const MAX_STEP_BYTES: u64 = if cfg!(test) { 256 << 10 } else { 256 << 20 };
/// An addition stays as it is if it is this many times as large as all that follows it.
const GROWTH: u64 = 4;

/// `None` if too little has changed.
pub async fn catch_up(work: &IndexWork, old: &Index) -> Result<Option<NewIndex>> {
    let snapshot = &work.snapshot;
    let column = VectorColumn::with_id(snapshot.schema(), old.field_id)?;
    let max_rows = (MAX_STEP_BYTES / (size_of::<f32>() * column.dimensions) as u64).max(1);
    let new_rows = snapshot.live_rows_in(old.end_row_id..u64::MAX).await?;
    // Each segment has a copy of the centroids.
    if new_rows < MIN_ROWS.max(old.partitions.into()) || old.additions.len() >= old.segments.len() {
        return Ok(None);
    }
    let deleted = snapshot.deleted().await?;
    let table_rows = snapshot.content().rows;
    let changed_rows = new_rows + old.added_rows() + stale_rows(old, deleted);
    let has_doubled = changed_rows > old.rows.saturating_sub(old.added_rows());
    // A small index is written anew, so that its partitions grow with it.
    if table_rows <= max_rows && (has_doubled || growth::needs_training(old, table_rows)?) {
        return extend(work, column.column.field.name()).await;
    }

    let end_row_id = match table_rows.checked_sub(new_rows) {
        Some(covered) if new_rows > max_rows => {
            snapshot.row_ids_at(&[covered + max_rows]).await?[0]
        }
        _ => snapshot.version.manifest.next_row_id,
    };
    let (mut index, mut rows) = (old.clone(), new_rows.min(max_rows));
    while let Some(last) = index.additions.last().copied()
        && last.rows <= GROWTH * rows
        && snapshot.live_rows_in(last.first_row_id..end_row_id).await? <= max_rows
    {
        index.additions.pop();
        rows += last.rows;
        index.segments.pop();
        index.end_row_id = last.first_row_id;
        index.rows = index.rows.saturating_sub(last.rows);
        index.deleted_before = index.deleted_before.saturating_sub(last.deleted_before);
    }
    let row_ids = index.end_row_id..end_row_id;
    let model = open_segment(snapshot.folder(), &old.segments[0])
        .await?
        .model()
        .clone();
    let (rows, vectors) = column.scan(snapshot, row_ids.clone()).await?;
    let (id, object) = work.new_files.new_file(FileKind::IndexSegment);
    let built = builder(work)
        .build(model, rows, vectors, object.upload())
        .await?;
    let addition = IndexAddition {
        first_row_id: row_ids.start,
        rows: built.rows,
        deleted_before: deleted.count_in(row_ids),
    };
    index.end_row_id = end_row_id;
    index.rows += addition.rows;
    index.deleted_before += addition.deleted_before;
    index.additions.push(addition);
    index.segments.push(segment_file(id, &built));
    Ok(Some(NewIndex {
        index,
        features: Features::default(),
        expects_old_index: true,
        record_settings: Box::new(|_| Ok(())),
    }))
}
