//! The float that a column holds for a number. Rows, filters and formulas all round as an import does: to the
//! nearest float32, and from there to the nearest float16.

use arrow::datatypes::{ArrowPrimitiveType, DataType, Float16Type};

type Half = <Float16Type as ArrowPrimitiveType>::Native;

/// An infinity if the number is too large for the type.
pub fn round_to_float(number: f64, data_type: &DataType) -> f64 {
    match data_type {
        DataType::Float16 => Half::from_f32(number as f32).to_f64(),
        DataType::Float32 => f64::from(number as f32),
        _ => number,
    }
}

/// Like [`round_to_float`], but `None` if the number is too large.
pub fn nearest_float(number: f64, data_type: &DataType) -> Option<f64> {
    Some(round_to_float(number, data_type))
        .filter(|nearest| nearest.is_finite() == number.is_finite())
}
