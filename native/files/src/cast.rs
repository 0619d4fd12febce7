//! Changes the type of a column that has one. Only floats are rounded.

use arrow::array::{Array, ArrayRef, AsArray, make_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Float64Type};
use arrow::error::ArrowError;
use tarn_runtime::{Error, Result, type_name};

use crate::{arrange_fields, text};

pub fn convert(array: &ArrayRef, field: &Field, is_key: bool) -> Result<ArrayRef> {
    let refusal = |cause: &dyn std::fmt::Display| {
        Error::invalid(format_args!(
            "column {:?} is {}, and can't become {}: {cause}",
            field.name(),
            type_name(array.data_type()),
            type_name(field.data_type())
        ))
    };
    if array.data_type().is_string() && !field.data_type().is_string() {
        let strings = cast(array, &DataType::LargeUtf8).map_err(|error| refusal(&error))?;
        return text::parse_cells(strings.as_string::<i64>().iter(), field, is_key);
    }
    let array = &arrange_fields(array, field.data_type()).map_err(|error| refusal(&error))?;
    let converted = cast(array, field.data_type()).map_err(|error| refusal(&error))?;
    let is_faithful = if holds_floats(array.data_type()) && holds_floats(field.data_type()) {
        infinities(&converted) <= infinities(array)
    } else {
        array.data_type().is_null()
            || cast(&converted, array.data_type()).is_ok_and(|back| back == array.clone())
    };
    if is_faithful {
        Ok(converted)
    } else {
        Err(refusal(&"its values would change"))
    }
}

pub fn holds_floats(data_type: &DataType) -> bool {
    match data_type {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            holds_floats(item.data_type())
        }
        other => other.is_floating(),
    }
}

fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(
        array,
        to,
        &CastOptions {
            safe: false,
            ..Default::default()
        },
    )
}

fn infinities(array: &ArrayRef) -> usize {
    match array.to_data().child_data() {
        [items] => infinities(&make_array(items.clone())),
        _ => cast(array, &DataType::Float64).map_or(0, |floats| {
            floats
                .as_primitive::<Float64Type>()
                .iter()
                .flatten()
                .filter(|float| float.is_infinite())
                .count()
        }),
    }
}
