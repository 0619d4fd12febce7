//! Spark's and Hive's old timestamps. In nanoseconds, as Arrow reads them, those outside 1678 to 2261 would wrap around.

use std::sync::Arc;

use arrow::array::{Array, ArrayData};
use arrow::datatypes::{DataType, FieldRef, Fields, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::errors::Result;

use super::Chunks;
use super::row_groups::Rows;

/// Has them read in microseconds, if any needs that.
pub fn widen_if_needed(file: &Chunks, footer: ArrowReaderMetadata) -> Result<ArrowReaderMetadata> {
    let is_int96: Vec<bool> = footer
        .parquet_schema()
        .columns()
        .iter()
        .map(|leaf| leaf.physical_type() == Type::INT96)
        .collect();
    if !is_int96.contains(&true) {
        return Ok(footer);
    }
    let in_unit = |unit| {
        let leaves = &mut is_int96.iter().copied();
        let fields: Fields = footer
            .schema()
            .fields()
            .iter()
            .map(|field| with_unit(field, unit, leaves))
            .collect();
        let schema = Arc::new(Schema::new_with_metadata(
            fields,
            footer.schema().metadata().clone(),
        ));
        ArrowReaderMetadata::try_new(
            footer.metadata().clone(),
            ArrowReaderOptions::new().with_schema(schema),
        )
    };
    let leaves = ProjectionMask::leaves(
        footer.parquet_schema(),
        (0..is_int96.len()).filter(|leaf| is_int96[*leaf]),
    );
    let mut seconds = Rows::new(file, &in_unit(TimeUnit::Second)?, leaves)?;
    while let Some(batch) = seconds.next_batch()? {
        if batch
            .columns()
            .iter()
            .any(|array| exceeds_nanoseconds(&array.to_data()))
        {
            return in_unit(TimeUnit::Microsecond);
        }
    }
    Ok(footer)
}

fn with_unit(
    field: &FieldRef,
    unit: TimeUnit,
    is_int96: &mut dyn Iterator<Item = bool>,
) -> FieldRef {
    let mut child = |field| with_unit(field, unit, is_int96);
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(child(item)),
        DataType::LargeList(item) => DataType::LargeList(child(item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(child(item), *size),
        DataType::Map(entries, is_sorted) => DataType::Map(child(entries), *is_sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(child).collect()),
        leaf => match (is_int96.next(), leaf) {
            (Some(true), DataType::Timestamp(_, zone)) => DataType::Timestamp(unit, zone.clone()),
            _ => leaf.clone(),
        },
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

fn exceeds_nanoseconds(seconds: &ArrayData) -> bool {
    const MAX_SECONDS: u64 = i64::MAX as u64 / 1_000_000_000 - 1;
    match seconds.data_type() {
        DataType::Timestamp(..) => seconds
            .buffer::<i64>(0)
            .iter()
            .enumerate()
            .take(seconds.len())
            .any(|(at, value)| seconds.is_valid(at) && value.unsigned_abs() > MAX_SECONDS),
        _ => seconds.child_data().iter().any(exceeds_nanoseconds),
    }
}
