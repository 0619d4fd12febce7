use tarn_runtime::Result;

use crate::format::{FileKind, Index};
use crate::frame::FORMAT_VERSION;
use crate::{Source, Table};

pub struct DataFile {
    pub uri: String,
    pub rows: u64,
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
    /// The Parquet files of the base, in row order.
    pub async fn files(&self) -> Result<Vec<DataFile>> {
        self.run(async {
            let view = self.view(Source::Base).await?;
            let fragments = view.version.content().fragments_from(&self.state.folder, 0).await?;
            let files = fragments.iter().map(|fragment| DataFile {
                uri: FileKind::Fragment.object(&self.state.folder, fragment.file.id).uri(),
                rows: fragment.rows.into(),
                size_bytes: fragment.file.size_bytes,
            });
            Ok(files.collect())
        })
        .await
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
            base_rows: content.rows(),
            fragments: content.fragment_count(),
            pending_generations: view.pending.len() as u64,
            indexes: content.indexes.iter().filter_map(describe).collect(),
        })
    }
}
