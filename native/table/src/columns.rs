//! Changes of the schema. Stored rows name their columns by id, so none is written again.

use arrow::datatypes::{FieldRef, Fields};
use tarn_runtime::{Error, Result};

use crate::Table;
use crate::commit::Commit;
use crate::schema::TableSchema;

/// Each column's id and field, and the last id that the table has ever used.
struct Columns<'a> {
    before: &'a TableSchema,
    after: Vec<(u32, FieldRef)>,
    last_id: u32,
}

impl Table {
    /// The rows that the table has are null in them.
    pub async fn add_columns(&self, fields: &Fields) -> Result<u64> {
        self.change_columns("add columns", |columns| {
            for field in fields {
                if !field.is_nullable() {
                    let name = field.name();
                    return Err(Error::invalid(format_args!(
                        "a new column must be nullable, and {name:?} is not"
                    )));
                }
                columns.last_id += 1;
                columns.after.push((columns.last_id, field.clone()));
            }
            Ok(())
        })
        .await
    }

    pub async fn rename_column(&self, name: &str, new_name: &str) -> Result<u64> {
        self.change_columns("rename column", |columns| {
            let column = columns.before.column(name)?;
            for (_, field) in columns.after.iter_mut().filter(|(id, _)| *id == column.id) {
                *field = field.as_ref().clone().with_name(new_name).into();
            }
            Ok(())
        })
        .await
    }

    /// Their indexes go too.
    pub async fn drop_columns(&self, names: &[String]) -> Result<u64> {
        self.change_columns("drop columns", |columns| {
            for name in names {
                let dropped = columns.before.column(name)?.id;
                if columns.before.stored.key_field_id == Some(dropped) {
                    return Err(Error::invalid(format_args!(
                        "column {name:?} is the key, and can't be dropped"
                    )));
                }
                columns.after.retain(|(id, _)| *id != dropped);
            }
            Ok(())
        })
        .await
    }

    async fn change_columns(
        &self,
        operation: &'static str,
        change: impl Fn(&mut Columns) -> Result<()>,
    ) -> Result<u64> {
        let draft = &|commit: &Commit| {
            let (mut draft, before) = (commit.independent_draft()?, &*commit.base.schema);
            let after = before.all.columns.iter().map(|column| (column.id, column.field.clone())).collect();
            let mut columns = Columns { before, after, last_id: draft.last_field_id };
            change(&mut columns)?;
            let schema = before.revised(columns.after)?.stored;
            draft.content.indexes.retain(|index| schema.field_ids.contains(&index.field_id));
            draft.content.vector_settings.retain(|settings| schema.field_ids.contains(&settings.field_id));
            (draft.content.schema, draft.last_field_id) = (schema, columns.last_id);
            Ok(draft)
        };
        self.transact(|start, scratch| async move {
            let commit = Commit::begin(&self.state, &start, &scratch, operation).await?;
            Ok(commit.run_changing_columns(draft).await?.number())
        })
        .await
    }
}
