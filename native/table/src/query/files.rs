//! Lists the Parquet files of the base, for other programs.

use tarn_runtime::Result;

use crate::format::{FileKind, Fragment};
use crate::log::{Log, expired};
use crate::snapshot::Snapshot;

pub struct DataFile {
    pub uri: String,
    /// The deleted ones included.
    pub rows: u64,
    pub deleted_rows: u64,
    pub size_bytes: u64,
    /// Whether another program finds the table's columns in it, and none but the table's rows.
    pub is_readable_as_is: bool,
}

/// In row order. A file whose rows are all deleted is left out.
pub async fn data_files(log: &Log, snapshot: Snapshot) -> Result<Vec<DataFile>> {
    if let Some(tail) = snapshot.content().tail_fragment() {
        // Other programs can't read it from the manifest.
        let object = FileKind::Fragment.object(snapshot.folder(), tail.file.id);
        if object.size().await?.is_none() {
            // The rows may have been erased since, and must not be stored again.
            if !log.head.last_manifest().await?.keeps(&snapshot.version) {
                return Err(expired("its version was cleaned up"));
            }
            let stored = object.put(tail.file.held.clone()).await;
            stored.map_err(|error| {
                error.context("the rows of the latest edits are in no file yet")
            })?;
        }
    }
    let deleted = snapshot.deleted().await?;
    let is_readable = snapshot.schema().readability_test();
    let describe = |fragment: Fragment| {
        let rows = u64::from(fragment.rows);
        let deleted_rows = rows.saturating_sub(deleted.live_in(fragment.row_ids()));
        DataFile {
            uri: FileKind::Fragment
                .object(snapshot.folder(), fragment.file.id)
                .uri(),
            rows,
            deleted_rows,
            size_bytes: fragment.file.size_bytes,
            is_readable_as_is: deleted_rows == 0 && is_readable(&fragment),
        }
    };
    let files = snapshot.fragments().await?.into_iter().map(describe);
    Ok(files.filter(|file| file.deleted_rows < file.rows).collect())
}
