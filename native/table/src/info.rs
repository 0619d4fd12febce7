use std::sync::Arc;

use tarn_runtime::Result;

use crate::format::{FileKind, Fragment, Index};
use crate::frame::FORMAT_VERSION;
use crate::wal::View;
use crate::{Source, Table};

pub struct DataFile {
    pub uri: String,
    /// The deleted ones included.
    pub rows: u64,
    pub deleted_rows: u64,
    pub size_bytes: u64,
}

pub struct TableInfo {
    pub version: u64,
    pub format_version: u32,
    pub base_rows: u64,
    pub fragments: u64,
    pub pending_generations: u64,
    pub indexes: Vec<IndexInfo>,
}

pub struct IndexInfo {
    pub column: String,
    pub kind: String,
    pub metric: String,
    pub partitions: u32,
    pub bits: u32,
    pub rows: u64,
    pub size_bytes: u64,
}

impl Table {
    /// The Parquet files that have rows of the base, in row order.
    pub async fn files(&self) -> Result<Vec<DataFile>> {
        let table = &self.state.folder;
        let list = |view: Arc<View>| async move {
            let deleted = view.version.deleted(table).await?;
            let describe = |fragment: Fragment| DataFile {
                uri: FileKind::Fragment.object(table, fragment.file.id).uri(),
                rows: fragment.rows.into(),
                deleted_rows: u64::from(fragment.rows).saturating_sub(deleted.live_in(fragment.row_ids())),
                size_bytes: fragment.file.size_bytes,
            };
            let files = view.version.content().fragments_from(table, 0).await?.into_iter().map(describe);
            Ok(files.filter(|file| file.deleted_rows < file.rows).collect())
        };
        self.run(self.read_view(Source::Base, list)).await
    }

    pub async fn info(&self) -> Result<TableInfo> {
        let view = self.run(self.view(Source::All)).await?;
        let content = view.version.content();
        let describe = |index: &Index| {
            let column = view.version.schema.all.columns.iter().find(|column| column.id == index.field_id)?;
            Some(IndexInfo {
                column: column.field.name().clone(),
                kind: index.kind.clone(),
                metric: index.metric.clone(),
                partitions: index.partitions,
                bits: index.bits,
                rows: index.rows,
                size_bytes: index.segments.iter().map(|segment| segment.size_bytes).sum(),
            })
        };
        Ok(TableInfo {
            version: view.version.number(),
            format_version: FORMAT_VERSION,
            base_rows: content.rows,
            fragments: content.fragment_count(),
            pending_generations: view.pending.len() as u64,
            indexes: content.indexes.iter().filter_map(describe).collect(),
        })
    }
}
