//! Holds new columns to today's limits. Stored columns are not held to them, so that a limit can be lowered
//! without locking a table.

use arrow::datatypes::{DataType, FieldRef, Schema};
use tarn_runtime::{Error, Result};

use super::limits::{MAX_DIMENSIONS, MAX_FIXED_ROW_BYTES, MAX_LEAF_COLUMNS, fixed_row_bytes};

/// `added` are those columns of `schema` that are new.
pub fn ensure_within_limits(schema: &Schema, added: &[FieldRef]) -> Result<()> {
    if added.is_empty() {
        return Ok(());
    }
    added.iter().try_for_each(ensure_few_dimensions)?;
    let leaves = schema
        .flattened_fields()
        .iter()
        .filter(|field| !field.data_type().is_nested())
        .count();
    if leaves > MAX_LEAF_COLUMNS {
        return Err(Error::invalid(format_args!(
            "a table has at most {MAX_LEAF_COLUMNS} columns, nested ones included"
        )));
    }
    if fixed_row_bytes(schema.fields()) > MAX_FIXED_ROW_BYTES {
        let most = MAX_FIXED_ROW_BYTES >> 20;
        return Err(Error::invalid(format_args!(
            "a row's columns of fixed size take at most {most} MiB"
        )));
    }
    Ok(())
}

fn ensure_few_dimensions(column: &FieldRef) -> Result<()> {
    for field in Schema::new([column.clone()]).flattened_fields() {
        if let DataType::FixedSizeList(_, size) = field.data_type()
            && *size > MAX_DIMENSIONS
        {
            let name = column.name();
            return Err(Error::invalid(format_args!(
                "column {name:?}: a vector has at most {MAX_DIMENSIONS} dimensions, not {size}"
            )));
        }
    }
    Ok(())
}
