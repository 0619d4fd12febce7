use std::sync::Arc;

use futures::future::try_join;
use tarn_runtime::Result;

use super::Properties;
use crate::data::StagedRows;
use crate::format::{Content, Manifest};
use crate::log::{Log, Version};
use crate::schema::{Batches, TableLayout, TableSchema};
use crate::wal::put_first_mark;

/// Makes a table with this schema, and the rows as its first version.
pub async fn create(
    log: &Log,
    schema: TableSchema,
    properties: Properties,
    rows: Batches,
) -> Result<Arc<Version>> {
    let schema = Arc::new(schema.with_layout(properties.layout.unwrap_or(TableLayout::Compact))?);
    let location = log.empty_location().await?;
    let new_files = log.new_files();
    log.ensure_can_commit().await?;
    let work = async {
        let manifest = Manifest {
            table_id: new_files.new_id(),
            content: Content {
                schema: schema.stored.clone(),
                ..Default::default()
            },
            last_field_id: schema.all.columns.len() as u32,
            ..Default::default()
        };
        let manifest = properties.apply(manifest, &schema)?;
        let staged = StagedRows::write(&new_files, &schema, rows.stream);
        let (staged, ()) = try_join(staged, put_first_mark(&new_files, &manifest)).await?;
        location
            .commit_first(&new_files, staged.added_to(manifest), "create")
            .await
    };
    new_files.guard(work).await
}
