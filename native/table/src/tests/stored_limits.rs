//! Tables as a release with wider limits would have stored them.

use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use arrow::ipc::writer::StreamWriter;

use super::*;
use crate::log::Commit;
use crate::schema::{MAX_DIMENSIONS, MAX_FIXED_ROW_BYTES, MAX_LEAF_COLUMNS};

/// Adds the columns to the stored schema, past every check of new ones.
async fn force_columns(table: &Table, added: Vec<Field>) -> Result<u64> {
    let fields: Vec<FieldRef> = table
        .schema()
        .fields()
        .iter()
        .cloned()
        .chain(added.into_iter().map(Arc::new))
        .collect();
    let arrow = StreamWriter::try_new(Vec::new(), &Schema::new(fields.clone()))
        .unwrap()
        .into_inner()
        .unwrap();
    let draft = |commit: &Commit| {
        let mut draft = commit.draft()?;
        draft.last_field_id = fields.len() as u32;
        draft.content.schema.field_ids = (1..=draft.last_field_id).collect();
        draft.content.schema.arrow = arrow.clone().into();
        Ok(draft)
    };
    table
        .transactor
        .change_manifest("wider limits", draft)
        .await
}

#[tokio::test]
async fn a_stored_table_that_is_past_a_limit_is_read_written_and_can_be_narrowed() {
    let item = Field::new("item", DataType::Float32, true);
    let past_each_limit = [
        vec![Field::new_fixed_size_list(
            "0",
            item,
            MAX_DIMENSIONS + 1,
            true,
        )],
        vec![Field::new(
            "0",
            DataType::FixedSizeBinary(MAX_FIXED_ROW_BYTES as i32),
            true,
        )],
        (0..MAX_LEAF_COLUMNS)
            .map(|name| Field::new(name.to_string(), DataType::Int8, true))
            .collect(),
    ];
    for added in past_each_limit {
        let place = Place::new();
        let first = place.create(rows([1])).await;
        assert_fails(
            first.add_columns(&added.clone().into()).await,
            ErrorKind::InvalidInput,
            "at most",
        );
        force_columns(&first, added).await.unwrap();

        let table = place.open().await;
        table.append(Batches::of(rows([2]))).await.unwrap();
        table.rename_column("0", "wide").await.unwrap();
        assert_eq!(get(&table, 1, Source::All).await, Some(1));
        table.drop_columns(&["wide".into()]).await.unwrap();
        assert_eq!(table.count(Source::All, None).await.unwrap(), 2);
    }
}

#[tokio::test]
async fn a_schema_whose_nulls_would_exhaust_the_memory_is_not_loaded() {
    let place = Place::new();
    let huge = vec![Field::new(
        "huge",
        DataType::FixedSizeBinary(i32::MAX),
        true,
    )];
    assert_fails(
        force_columns(&place.create(rows([1])).await, huge).await,
        ErrorKind::Corrupt,
        "fixed size",
    );
}
