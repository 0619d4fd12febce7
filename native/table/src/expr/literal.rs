use arrow::array::timezone::Tz;
use arrow::compute::kernels::cast_utils::{Parser, string_to_datetime};
use arrow::datatypes::{DataType, Date32Type, Time64NanosecondType, i256};
use sqlparser::ast::{DataType as SqlType, Expr, UnaryOperator, Value as SqlValue};
use tarn_runtime::{Error, Result};

use crate::schema::{TimeKind, Value};

pub const DAY_NANOS: i128 = 86_400_000_000_000;

/// A constant as it was written. The column that it meets decides its type.
#[derive(Clone)]
pub enum Literal {
    Null,
    Boolean(bool),
    Number(String),
    /// A parameter. In a float column it must round just as it does in a row, which its digits might not.
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
    /// Nanoseconds since 1970: a date, or a timestamp.
    Moment(i128),
    /// Nanoseconds since midnight.
    Time(i128),
    /// Nanoseconds. Only a parameter can be one.
    Duration(i128),
    /// A parameter that is a moment, time or duration. In a row, its column might have cut it to a coarser unit.
    TimeParameter(Box<Self>),
    /// A parameter that stands for many values, after `IN`.
    List(Vec<Self>),
}

impl Literal {
    pub fn of_parameter(value: Value) -> Result<Self> {
        Ok(match value {
            Value::Null => Self::Null,
            Value::Boolean(value) => Self::Boolean(value),
            Value::Integer(number) => Self::Number(number.to_string()),
            Value::Float(number) => Self::Float(number),
            Value::Decimal { unscaled, scale } => {
                Self::Number(format!("{unscaled}e{}", -i64::from(scale)))
            }
            Value::String(text) => Self::Text(text.to_owned()),
            Value::Bytes(bytes) => Self::Bytes(bytes.to_vec()),
            Value::Temporal { kind, nanos } => Self::TimeParameter(Box::new(match kind {
                TimeKind::TimeOfDay => Self::Time(nanos),
                TimeKind::Duration => Self::Duration(nanos),
                _ => Self::Moment(nanos),
            })),
            Value::Floats(floats) => Self::List(
                floats
                    .into_iter()
                    .map(|float| Self::Float(float.into()))
                    .collect(),
            ),
            Value::List(items) => Self::List(
                items
                    .into_iter()
                    .map(Self::of_parameter)
                    .collect::<Result<_>>()?,
            ),
            other => return Err(Error::invalid(format_args!("a parameter can't be {other}"))),
        })
    }

    /// `None` if the expression is not a constant.
    pub(super) fn of(expression: &Expr, parameters: &[Self]) -> Result<Option<Self>> {
        Ok(Some(match expression {
            Expr::Nested(inner) => return Self::of(inner, parameters),
            Expr::UnaryOp {
                op: op @ (UnaryOperator::Minus | UnaryOperator::Plus),
                expr,
            } => match Self::of(expr, parameters)? {
                Some(number @ (Self::Number(_) | Self::Float(_))) if *op == UnaryOperator::Plus => {
                    number
                }
                Some(Self::Float(number)) => Self::Float(-number),
                Some(Self::Number(digits)) => Self::Number(
                    digits
                        .strip_prefix('-')
                        .map_or(format!("-{digits}"), str::to_owned),
                ),
                _ => return Ok(None),
            },
            Expr::Value(value) => match &value.value {
                SqlValue::Placeholder(mark) => {
                    let number = mark
                        .strip_prefix('?')
                        .and_then(|number| number.parse::<usize>().ok());
                    return Ok(number
                        .and_then(|number| parameters.get(number.checked_sub(1)?))
                        .cloned());
                }
                SqlValue::Null => Self::Null,
                SqlValue::Boolean(value) => Self::Boolean(*value),
                SqlValue::Number(digits, _) => Self::Number(digits.clone()),
                SqlValue::SingleQuotedString(text) => Self::Text(text.clone()),
                SqlValue::HexStringLiteral(hex) => {
                    Self::Bytes(from_hex(hex).ok_or_else(|| malformed(hex, "hexadecimal bytes"))?)
                }
                _ => return Ok(None),
            },
            Expr::TypedString(typed) => match (&typed.data_type, &typed.value.value) {
                (SqlType::Date, SqlValue::SingleQuotedString(text)) => Self::Moment(
                    i128::from(Date32Type::parse(text).ok_or_else(|| malformed(text, "a date"))?)
                        * DAY_NANOS,
                ),
                (SqlType::Timestamp(..), SqlValue::SingleQuotedString(text)) => {
                    Self::Moment(moment(text)?)
                }
                (SqlType::Time(..), SqlValue::SingleQuotedString(text)) => Self::Time(time(text)?),
                _ => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }
}

/// Without an offset, it is in UTC.
pub fn moment(text: &str) -> Result<i128> {
    let utc: Tz = "+00:00".parse().map_err(Error::internal)?;
    let moment = string_to_datetime(&utc, text).map_err(|_| malformed(text, "a timestamp"))?;
    Ok(
        i128::from(moment.timestamp()) * 1_000_000_000
            + i128::from(moment.timestamp_subsec_nanos()),
    )
}

pub fn time(text: &str) -> Result<i128> {
    let nanos = Time64NanosecondType::parse(text).filter(|_| text.contains(':'));
    nanos
        .map(i128::from)
        .ok_or_else(|| malformed(text, "a time"))
}

/// A number times `10^scale`, as a numerator and a denominator.
pub fn scaled(number: &str, scale: i8) -> Result<(i256, i256)> {
    let parse = || {
        let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let shift = exponent
            .parse::<i32>()
            .ok()?
            .checked_add(i32::from(scale) - fraction.len() as i32)?;
        let (digits, power) = (
            i256::from_string(&[whole, fraction].concat())?,
            i256::from(10).checked_pow(shift.unsigned_abs())?,
        );
        Some(if shift >= 0 {
            (digits.checked_mul(power)?, i256::ONE)
        } else {
            (digits, power)
        })
    };
    parse().ok_or_else(|| malformed(number, "a number of at most 76 digits"))
}

fn from_hex(hex: &str) -> Option<Vec<u8>> {
    (0..hex.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok())
        .collect()
}

pub fn malformed(text: &str, wanted: &str) -> Error {
    Error::invalid(format_args!("{text:?} is not {wanted}"))
}

/// Digits go straight to a float32. By way of a float64 they would be rounded twice.
pub fn float(text: &str, data_type: &DataType) -> Result<f64> {
    let number = if *data_type == DataType::Float64 {
        text.parse()
    } else {
        text.parse::<f32>().map(f64::from)
    };
    number.map_err(|_| malformed(text, "a number"))
}
