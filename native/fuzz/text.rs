//! What the targets for CSV and JSON share.

use std::sync::{Arc, LazyLock};

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::{DataType, Field, Fields, TimeUnit};
use futures::TryStreamExt;
use futures::executor::block_on;
use tarn_files::{FileOptions, Spool, Target};
use tarn_runtime::{Compute, Error, ErrorKind, Metrics, Result};

/// Imports the text into a new table, or into one with these columns.
static POOL: LazyLock<Compute> =
    LazyLock::new(|| Compute::new(2, 0, std::env::temp_dir(), Metrics::untimed().into()));

pub fn import(text: &[u8], options: &FileOptions, columns: &Fields) -> Result<RecordBatch> {
    let spool = Spool::new(&std::env::temp_dir()).unwrap();
    spool.write(text).unwrap();
    let sources = vec![spool.source("text").unwrap()];
    let target = Target {
        columns: columns.clone(),
        ..Default::default()
    };
    let import = tarn_files::import(
        sources,
        options.clone(),
        target,
        Arc::new(Metrics::untimed()),
        POOL.clone(),
    );
    let import = block_on(import).inspect_err(assert_blames_the_input)?;
    let schema = import.schema.as_ref().clone();
    let batches: Result<Vec<RecordBatch>> = block_on(import.into_stream().try_collect());
    if let Err(error) = &batches {
        assert_blames_the_input(error);
        let are_types_learnt =
            columns.is_empty() && options.types.is_empty() && options.date_order.is_none();
        assert!(
            !are_types_learnt,
            "the first pass chose a type that a value doesn't fit: {error}"
        );
    }
    let batches = batches?;
    let schema = batches
        .first()
        .map_or(Arc::new(schema), RecordBatch::schema);
    let rows = concat_batches(&schema, &batches).unwrap();
    rows.columns()
        .iter()
        .for_each(|column| column.to_data().validate_full().unwrap());
    Ok(rows)
}

pub fn assert_blames_the_input(error: &Error) {
    assert!(
        [ErrorKind::InvalidInput, ErrorKind::SchemaMismatch].contains(&error.kind()),
        "{error}"
    );
}

/// A column of each kind of type, named by a letter so that the fuzzer finds it.
pub fn every_type() -> Fields {
    use DataType::*;
    let day = Field::new("d", Date32, true);
    let map = Field::new_map(
        "m",
        "entries",
        Field::new("key", Int8, false),
        day.clone(),
        false,
        true,
    );
    let types = [
        Boolean,
        Int8,
        UInt64,
        Float16,
        Float64,
        Decimal128(5, 2),
        Decimal256(60, -3),
        Utf8,
        FixedSizeBinary(2),
        Date64,
        Time32(TimeUnit::Second),
        Timestamp(TimeUnit::Nanosecond, Some("UTC".into())),
        Timestamp(TimeUnit::Second, None),
        Duration(TimeUnit::Millisecond),
        DataType::new_fixed_size_list(Float32, 2, false),
        DataType::new_large_list(DataType::new_list(Int64, false), true),
        Struct(vec![Field::new("a", Int64, false), day].into()),
        map.data_type().clone(),
    ];
    ('a'..)
        .zip(types)
        .map(|(name, data_type)| Field::new(name, data_type, true))
        .collect()
}
