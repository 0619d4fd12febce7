use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, SchemaRef};
use parking_lot::Mutex;
use tarn_files::{JsonBatch, JsonStream};
use tarn_runtime::{Latency, Result};
use tarn_vector::Metric;

use super::Table;
use crate::expr::Sql;
use crate::schema::{Batches, Key, Value, build_given, build_whole};
use crate::write;
use crate::write::{
    BacklogPolicy, Changes, Edit, EditStep, Edited, Importer, Input, MergeInsert, Omitted, Update,
    WriteMode, with_schema,
};

impl Table {
    pub async fn ingest(&self, rows: RecordBatch) -> Result<()> {
        let _timer = self.session.resources.metrics.time(Latency::Ingest);
        let background_merge = &self.state.background_merge;
        let setting = self.options.auto_merge;
        let backlog = BacklogPolicy {
            limit: self.options.backlog_limit,
            merges: background_merge.is_on(setting),
        };
        let bytes = self
            .run(write::ingest(&self.transactor, rows, backlog))
            .await?;
        background_merge.note_write(self.snapshots().table_id(), setting, bytes)
    }

    pub async fn ingest_values(&self, rows: Vec<Value<'_>>) -> Result<()> {
        let batch = self
            .run(with_schema(self.snapshots(), move |schema| {
                build_whole(&rows, schema)
            }))
            .await?;
        self.ingest(batch).await
    }

    /// Its faults name a line of the JSON, and not the table.
    pub async fn read_json(&self, json: &Mutex<JsonStream>) -> Result<Option<JsonBatch>> {
        write::read_json(self.snapshots(), json).await
    }

    /// Returns the version that has all rows that were pending.
    pub async fn merge_wal(&self) -> Result<u64> {
        Ok(self
            .run(self.transactor.with_wal_merged())
            .await?
            .version
            .number())
    }

    pub async fn append(&self, rows: impl Into<Input<'_>>) -> Result<Changes> {
        let rows = self.batches_of(rows.into(), Omitted::IsNull).await?;
        self.run(write::append(&self.transactor, rows)).await
    }

    pub async fn overwrite(&self, rows: impl Into<Input<'_>>) -> Result<Changes> {
        let rows = self.batches_of(rows.into(), Omitted::IsNull).await?;
        self.run(write::overwrite(&self.transactor, rows)).await
    }

    pub async fn merge_insert(
        &self,
        merge: &MergeInsert,
        source: impl Into<Input<'_>>,
    ) -> Result<Changes> {
        let source = source.into();
        let is_in_memory = matches!(source, Input::Rows(_) | Input::TypedRows { .. });
        let source = self.batches_of(source, Omitted::KeepsItsValue).await?;
        if is_in_memory {
            return self
                .run(write::merge_insert_with_restarts(
                    &self.transactor,
                    merge,
                    source,
                ))
                .await;
        }
        self.run(write::merge_insert(&self.transactor, merge, source))
            .await
    }

    pub async fn edit(&self, edit: Edit) -> Result<Changes> {
        let table_id = self.snapshots().table_id();
        let commit = async {
            self.transactor.ensure_writable()?;
            let known = self.snapshots().known();
            known.schema.key()?;
            self.state.editor.commit(&known, edit).await
        };
        let Edited { changes, new_tail } = self.run(commit).await?;
        if let Some(number) =
            new_tail.filter(|_| self.state.background_merge.is_on(self.options.auto_merge))
        {
            self.state.tidier.note_tail(table_id, number).await;
        }
        Ok(changes)
    }

    /// Like [`Self::edit`], for plain rows.
    pub async fn edit_values(&self, steps: Vec<EditStep<Value<'_>>>) -> Result<Changes> {
        let build = move |schema: &SchemaRef| {
            steps
                .iter()
                .map(|step| step.convert(|row| build_given(row, schema)))
                .collect()
        };
        let steps = self.run(with_schema(self.snapshots(), build)).await?;
        self.edit(Edit(steps)).await
    }

    pub async fn update(&self, update: &Update) -> Result<Changes> {
        self.run(write::update(&self.transactor, update)).await
    }

    /// Makes [`Update::values`] of a plain row.
    pub async fn values_to_set(&self, row: Value<'_>) -> Result<RecordBatch> {
        self.run(with_schema(self.snapshots(), |schema| {
            build_given(&row, schema)
        }))
        .await
    }

    pub async fn delete(&self, filter: &Sql) -> Result<Changes> {
        self.run(write::delete(&self.transactor, filter)).await
    }

    pub async fn delete_keys(&self, keys: &[Key]) -> Result<Changes> {
        self.run(write::delete_keys(&self.transactor, keys)).await
    }

    pub async fn commit_staged(
        &self,
        writes: &[&[u8]],
        mode: WriteMode,
        once: Option<(&str, u64)>,
    ) -> Result<Changes> {
        self.run(write::commit_staged(&self.transactor, writes, mode, once))
            .await
    }

    pub async fn add_columns(&self, fields: &Fields) -> Result<u64> {
        self.run(write::add_columns(&self.transactor, fields)).await
    }

    pub async fn rename_column(&self, name: &str, new_name: &str) -> Result<u64> {
        self.run(write::rename_column(&self.transactor, name, new_name))
            .await
    }

    pub async fn drop_columns(&self, names: &[String]) -> Result<u64> {
        self.run(write::drop_columns(&self.transactor, names)).await
    }

    pub async fn set_metric(&self, column: &str, metric: Metric) -> Result<u64> {
        self.run(write::set_metric(&self.transactor, column, metric))
            .await
    }

    pub async fn set_properties(&self, properties: &[(String, String)]) -> Result<u64> {
        self.run(write::set_properties(&self.transactor, properties))
            .await
    }

    pub async fn create_tag(&self, name: &str, version: Option<u64>) -> Result<u64> {
        self.run(write::create_tag(&self.transactor, name, version))
            .await
    }

    pub async fn move_tag(&self, name: &str, version: Option<u64>) -> Result<u64> {
        self.run(write::move_tag(&self.transactor, name, version))
            .await
    }

    pub async fn delete_tag(&self, name: &str) -> Result<()> {
        self.run(write::delete_tag(&self.transactor, name)).await
    }

    pub async fn restore_tag(&self, name: &str) -> Result<u64> {
        self.run(write::restore_tag(&self.transactor, name)).await
    }

    pub async fn restore_version(&self, number: u64) -> Result<u64> {
        self.run(write::restore_version(&self.transactor, number))
            .await
    }

    pub(super) fn importer(&self) -> Importer<'_> {
        self.session.importer(&self.options.storage)
    }

    async fn batches_of(&self, input: Input<'_>, omitted: Omitted) -> Result<Batches> {
        self.run(input.for_table(self.snapshots(), self.importer(), omitted))
            .await
    }
}
