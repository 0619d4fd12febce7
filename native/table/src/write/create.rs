use std::sync::Arc;

use tarn_runtime::Result;

use crate::data::StagedRows;
use crate::format::{Content, Manifest};
use crate::log::{Log, Version};
use crate::schema::{Batches, TableSchema};

/// Makes a table with this schema, and the rows as its first version.
pub async fn create(log: &Log, schema: TableSchema, rows: Batches) -> Result<Arc<Version>> {
    let schema = Arc::new(schema);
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
        let staged = StagedRows::write(&new_files, &schema, rows.stream).await?;
        location
            .commit_first(&new_files, staged.added_to(manifest), "create")
            .await
    };
    new_files.guard(work).await
}
