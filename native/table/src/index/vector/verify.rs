use futures::TryStreamExt;
use tarn_runtime::{Error, Result};
use tarn_vector::Query;

use super::{VectorColumn, open_segments};
use crate::data::RowSet;
use crate::format::Index;
use crate::schema::Projection;
use crate::snapshot::{BaseScan, Snapshot};

/// The index must have each covered row once, unless its vector is one that no search finds, such as a null.
pub async fn verify_rows(snapshot: &Snapshot, index: &Index) -> Result<()> {
    let column =
        VectorColumn::with_id(snapshot.schema(), index.field_id).map_err(Error::corrupt)?;
    let problem = |what: &str| {
        Err(Error::corrupt(format_args!(
            "the index of {:?} {what}",
            column.column.field.name()
        )))
    };
    let mut indexed = RowSet::default();
    let mut records = 0;
    for segment in open_segments(snapshot.folder(), index).await? {
        let note = |_, row_id| {
            indexed.0.insert(row_id);
            records += 1;
        };
        segment.for_each_row(note).await?;
    }
    if records != index.rows || indexed.count_in(0..index.end_row_id) != index.rows {
        return problem("has a row twice, or has rows that it should not");
    }

    let covered = BaseScan {
        row_ids: 0..index.end_row_id,
        ..snapshot.scan_base(Projection::none())
    };
    let left_out = RowSet(covered.row_set().await?.0 - indexed.0);
    let metric = index.metric.parse()?;
    let mut windows = BaseScan {
        only: Some(left_out),
        ..snapshot.scan_base(column.alone())
    }
    .windows();
    while let Some(window) = windows.try_next().await? {
        let floats = column.floats(&window.rows)?;
        if floats
            .chunks(column.dimensions)
            .any(|vector| Query::new(metric, vector).is_ok())
        {
            return problem("lacks rows that it should have");
        }
    }
    Ok(())
}
