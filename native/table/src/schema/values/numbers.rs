//! The number that a column stores for a plain value. `None` always means that the column can't hold it.
//!
//! A fraction is rounded to the nearest float, and a time is cut to its column's unit. Nothing else may change.

use arrow::datatypes::{DataType, i256};

use super::{TimeKind, Value};
use crate::schema::nearest_float;

/// For a float column.
pub fn float(data_type: &DataType, value: &Value) -> Option<f64> {
    match *value {
        Value::Float(number) => nearest_float(number, data_type),
        Value::Decimal { unscaled, scale } => {
            let number: f64 = format!("{unscaled}e{}", -i64::from(scale)).parse().ok()?;
            nearest_float(number, data_type).filter(|nearest| nearest.is_finite())
        }
        // An integer may be an id or a count, and must keep its digits. Whoever picks float16 expects to lose some.
        Value::Integer(number) => nearest_float(number as f64, data_type)
            .filter(|nearest| *nearest as i128 == number.into() || *data_type == DataType::Float16),
        _ => None,
    }
}

/// For an integer, decimal or temporal column.
pub fn integer(data_type: &DataType, value: &Value) -> Option<i256> {
    let (precision, target_scale) = match data_type {
        DataType::Decimal128(precision, scale) | DataType::Decimal256(precision, scale) => {
            (Some(*precision), i64::from(*scale))
        }
        _ => (None, 0),
    };
    let number = match (value, TimeKind::of(data_type)) {
        // As `truncatedTo` does: a duration is cut towards zero, and any other time towards the past.
        (&Value::Temporal { kind, nanos }, Some((expected, unit))) if kind == expected => {
            i256::from_i128(if kind == TimeKind::Duration {
                nanos / unit
            } else {
                nanos.div_euclid(unit)
            })
        }
        (&Value::Integer(number), None) => shifted(number.into(), target_scale)?,
        (&Value::Decimal { unscaled, scale }, None) => {
            shifted(unscaled, target_scale - i64::from(scale))?
        }
        (&Value::Float(number), None) => {
            let (unscaled, scale) = as_decimal(number)?;
            shifted(unscaled, target_scale - scale)?
        }
        _ => return None,
    };
    let bits = 8 * data_type.primitive_width()?;
    let range = match precision {
        Some(digits) => i256::ONE - ten_to(digits.into())?..ten_to(digits.into())?,
        None if data_type.is_unsigned_integer() => i256::ZERO..i256::from_i128(1 << bits),
        None => i256::from_i128(-1 << (bits - 1))..i256::from_i128(1 << (bits - 1)),
    };
    range.contains(&number).then_some(number)
}

/// The digits and scale that a double is printed with, so that 19.99 is just that. A whole number has all its digits.
fn as_decimal(number: f64) -> Option<(i256, i64)> {
    let text = if number.fract() == 0.0 {
        format!("{number:.0}")
    } else {
        number.to_string()
    };
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    Some((
        i256::from_string(&[whole, fraction].concat())?,
        fraction.len() as i64,
    ))
}

/// The number times `10^digits`, if that is whole.
fn shifted(number: i256, digits: i64) -> Option<i256> {
    if digits >= 0 {
        return number.checked_mul(ten_to(digits)?);
    }
    let unit = ten_to(-digits)?;
    (number.checked_rem(unit)? == i256::ZERO).then(|| number / unit)
}

fn ten_to(power: i64) -> Option<i256> {
    i256::from(10).checked_pow(power.try_into().ok()?)
}
