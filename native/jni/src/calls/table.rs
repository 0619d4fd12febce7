//! What a table says about itself.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use tarn_table::{DataFile, Result, Table, TableInfo};

use crate::handles::Held;

impl Held for Table {
    const NAME: &str = "table";
}

pub async fn version(table: Arc<Table>) -> Result<u64> {
    Ok(table.version())
}

pub async fn schema(table: Arc<Table>) -> Result<SchemaRef> {
    Ok(table.schema())
}

pub async fn key_column(table: Arc<Table>) -> Result<Option<String>> {
    Ok(table.key_column())
}

pub async fn info(table: Arc<Table>) -> Result<TableInfo> {
    table.info().await
}

pub async fn files(table: Arc<Table>) -> Result<Vec<DataFile>> {
    table.files().await
}

pub async fn snapshot(table: Arc<Table>) -> Result<(String, Vec<u8>)> {
    table.snapshot().await
}

pub async fn prewarm(table: Arc<Table>) -> Result<()> {
    table.prewarm().await
}

pub async fn properties(table: Arc<Table>) -> Result<Vec<(String, String)>> {
    Ok(table.properties())
}
