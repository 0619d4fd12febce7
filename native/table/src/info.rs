use std::sync::Arc;

use tarn_runtime::Result;

use crate::format::{FileKind, Fragment};
use crate::frame::FORMAT_VERSION;
use crate::index::VectorColumn;
use crate::wal::View;
use crate::{Source, Table};

pub struct DataFile {
    pub uri: String,
    /// The deleted ones included.
    pub rows: u64,
    pub deleted_rows: u64,
    pub size_bytes: u64,
    /// Whether another program finds the table's columns in it, and none but the table's rows.
    pub is_readable_as_is: bool,
}

pub struct TableInfo {
    pub version: u64,
    pub format_version: u32,
    pub base_rows: u64,
    pub fragments: u64,
    /// Of the fragments, keys and indexes.
    pub size_bytes: u64,
    pub deleted_rows: u64,
    pub pending_generations: u64,
    /// What `maintain` would do now, apart from cleaning up.
    pub maintenance_due: Vec<String>,
    pub indexes: Vec<IndexInfo>,
    /// The columns whose index went with an overwrite.
    pub missing_indexes: Vec<String>,
    /// Each column that was given a metric or an index, and its metric.
    pub metrics: Vec<(String, String)>,
}

pub struct IndexInfo {
    pub column: String,
    pub kind: String,
    pub metric: String,
    pub partitions: u32,
    pub bits: u32,
    pub rows: u64,
    /// Those of the base.
    pub unindexed_rows: u64,
    pub size_bytes: u64,
}

impl Table {
    /// The Parquet files that have rows of the base, in row order.
    pub async fn files(&self) -> Result<Vec<DataFile>> {
        let table = &self.state.folder;
        let list = |view: Arc<View>| async move {
            let deleted = view.version.deleted(table).await?;
            let has_current_columns = view.version.schema.fragment_test();
            let describe = |fragment: Fragment| {
                let rows = u64::from(fragment.rows);
                let deleted_rows = rows.saturating_sub(deleted.live_in(fragment.row_ids()));
                let has_the_columns = has_current_columns(&fragment) && !fragment.has_bare_times;
                DataFile {
                    uri: FileKind::Fragment.object(table, fragment.file.id).uri(),
                    rows,
                    deleted_rows,
                    size_bytes: fragment.file.size_bytes,
                    is_readable_as_is: has_the_columns && deleted_rows == 0,
                }
            };
            let files = view.version.content().fragments_from(table, 0).await?.into_iter().map(describe);
            Ok(files.filter(|file| file.deleted_rows < file.rows).collect())
        };
        self.run(self.read_view(Source::Base, list)).await
    }

    pub async fn info(&self) -> Result<TableInfo> {
        self.run(self.read_view(Source::All, |view| self.describe(view))).await
    }

    async fn describe(&self, view: Arc<View>) -> Result<TableInfo> {
        let (table, version, content) = (&self.state.folder, &view.version, view.version.content());
        let (fragments, mut indexes) = (content.fragments_from(table, 0).await?, Vec::new());
        let name = |field_id| VectorColumn::name_of(version, field_id);
        for index in &content.indexes {
            indexes.push(IndexInfo {
                column: name(index.field_id)?,
                kind: index.kind.clone(),
                metric: index.metric.clone(),
                partitions: index.partitions,
                bits: index.bits,
                rows: index.rows,
                unindexed_rows: version.live_rows_in(table, index.end_row_id..u64::MAX).await?,
                size_bytes: index.segments.iter().map(|segment| segment.size_bytes).sum(),
            });
        }
        let files = fragments
            .iter()
            .map(|fragment| &fragment.file)
            .chain(content.key_runs.iter().map(|run| &run.file));
        let stored_rows: u64 = fragments.iter().map(|fragment| u64::from(fragment.rows)).sum();
        let metrics = content
            .all_settings()
            .into_iter()
            .map(|settings| Ok((name(settings.field_id)?, settings.metric)));
        Ok(TableInfo {
            version: version.number(),
            format_version: FORMAT_VERSION,
            base_rows: content.rows,
            fragments: content.fragment_count(),
            size_bytes: files
                .map(|file| file.size_bytes)
                .chain(indexes.iter().map(|index| index.size_bytes))
                .sum(),
            deleted_rows: stored_rows.saturating_sub(content.rows),
            pending_generations: view.pending.len() as u64,
            maintenance_due: self.maintenance_due(view.clone(), &fragments).await?,
            indexes,
            missing_indexes: content.missing_indexes().map(name).collect::<Result<_>>()?,
            metrics: metrics.collect::<Result<_>>()?,
        })
    }
}
