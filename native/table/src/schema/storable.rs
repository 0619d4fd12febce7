use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use tarn_runtime::{Error, ErrorKind, Result, type_name};

use super::sizes::ensure_within_limits;

/// Readers and writers recurse, and must fit a Java thread's stack. Stored schemas may be this deep, so it is part
/// of the format and can't be lowered.
const MAX_DEPTH: usize = 24;

/// A new table's schema as it is stored.
pub fn storable_schema(input: &Schema) -> Result<SchemaRef> {
    let schema = in_stored_types(input)?;
    ensure_within_limits(&schema, schema.fields())?;
    Ok(schema)
}

/// Replaces encodings by their plain types, and refuses what the format can't hold.
pub fn in_stored_types(input: &Schema) -> Result<SchemaRef> {
    let mut names = HashSet::new();
    let store = |field: &FieldRef| match field.name().as_str() {
        "" => Err(Error::invalid("a column has no name")),
        name if !names.insert(name.to_owned()) => Err(Error::invalid(format_args!(
            "two columns are named {name:?}"
        ))),
        name => field_at(field, 0).map_err(|error| error.context(format_args!("column {name:?}"))),
    };
    let fields = input
        .fields()
        .iter()
        .map(store)
        .collect::<Result<Vec<_>>>()?;
    if fields.is_empty() {
        return Err(Error::invalid("a table needs at least one column"));
    }
    Ok(Arc::new(Schema::new_with_metadata(
        fields,
        input.metadata().clone(),
    )))
}

fn field_at(field: &FieldRef, depth: usize) -> Result<FieldRef> {
    let plain = data_type(field.data_type(), depth)?;
    Ok(Arc::new(field.as_ref().clone().with_data_type(plain)))
}

fn data_type(given: &DataType, depth: usize) -> Result<DataType> {
    use DataType::*;
    if depth > MAX_DEPTH {
        return Err(
            ErrorKind::Unsupported.error(format_args!("types nest at most {MAX_DEPTH} deep"))
        );
    }
    let child = |field| field_at(field, depth + 1);
    let refusal = || {
        Err(ErrorKind::Unsupported.error(format_args!(
            "Parquet has no lossless form of {}",
            type_name(given)
        )))
    };
    Ok(match given {
        Union(..) | Interval(_) | FixedSizeBinary(..=0) | FixedSizeList(_, ..=0) => {
            return refusal();
        }
        Struct(fields) if fields.is_empty() => return refusal(),
        Dictionary(_, values) => data_type(values, depth + 1)?,
        RunEndEncoded(_, values) => data_type(values.data_type(), depth + 1)?,
        Utf8View => Utf8,
        BinaryView => Binary,
        Decimal32(precision, scale) | Decimal64(precision, scale) => Decimal128(*precision, *scale),
        List(item) | ListView(item) => List(child(item)?),
        LargeList(item) | LargeListView(item) => LargeList(child(item)?),
        FixedSizeList(item, size) => FixedSizeList(child(item)?, *size),
        Map(entries, sorted) => Map(child(entries)?, *sorted),
        Struct(fields) => Struct(fields.iter().map(child).collect::<Result<_>>()?),
        plain => plain.clone(),
    })
}
