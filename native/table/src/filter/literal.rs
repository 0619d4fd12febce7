use arrow::array::timezone::Tz;
use arrow::compute::kernels::cast_utils::{Parser, string_to_datetime};
use arrow::datatypes::{Date32Type, Time64NanosecondType, TimeUnit, i256};
use sqlparser::ast::{DataType as SqlType, Expr, UnaryOperator, Value};
use tarn_runtime::{Error, Result};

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
    /// `None` if the expression is not a constant.
    pub(super) fn of(expression: &Expr, parameters: &[Self]) -> Result<Option<Self>> {
        Ok(Some(match expression {
            Expr::Nested(inner) => return Self::of(inner, parameters),
            Expr::UnaryOp { op: op @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
                match Self::of(expr, parameters)? {
                    Some(number @ (Self::Number(_) | Self::Float(_))) if *op == UnaryOperator::Plus => number,
                    Some(Self::Float(number)) => Self::Float(-number),
                    Some(Self::Number(digits)) => {
                        Self::Number(digits.strip_prefix('-').map_or(format!("-{digits}"), str::to_owned))
                    }
                    _ => return Ok(None),
                }
            }
            Expr::Value(value) => match &value.value {
                Value::Placeholder(mark) => {
                    let number = mark.strip_prefix('?').and_then(|number| number.parse::<usize>().ok());
                    return Ok(number.and_then(|number| parameters.get(number.checked_sub(1)?)).cloned());
                }
                Value::Null => Self::Null,
                Value::Boolean(value) => Self::Boolean(*value),
                Value::Number(digits, _) => Self::Number(digits.clone()),
                Value::SingleQuotedString(text) => Self::Text(text.clone()),
                Value::HexStringLiteral(hex) => {
                    Self::Bytes(from_hex(hex).ok_or_else(|| malformed(hex, "hexadecimal bytes"))?)
                }
                _ => return Ok(None),
            },
            Expr::TypedString(typed) => match (&typed.data_type, &typed.value.value) {
                (SqlType::Date, Value::SingleQuotedString(text)) => Self::Moment(
                    i128::from(Date32Type::parse(text).ok_or_else(|| malformed(text, "a date"))?) * DAY_NANOS,
                ),
                (SqlType::Timestamp(..), Value::SingleQuotedString(text)) => Self::Moment(moment(text)?),
                (SqlType::Time(..), Value::SingleQuotedString(text)) => Self::Time(time(text)?),
                _ => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }
}

pub fn unit_nanos(unit: &TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// Without an offset, it is in UTC.
pub fn moment(text: &str) -> Result<i128> {
    let utc: Tz = "+00:00".parse().map_err(Error::internal)?;
    let moment = string_to_datetime(&utc, text).map_err(|_| malformed(text, "a timestamp"))?;
    Ok(i128::from(moment.timestamp()) * 1_000_000_000 + i128::from(moment.timestamp_subsec_nanos()))
}

pub fn time(text: &str) -> Result<i128> {
    let nanos = Time64NanosecondType::parse(text).filter(|_| text.contains(':'));
    nanos.map(i128::from).ok_or_else(|| malformed(text, "a time"))
}

/// A number times `10^scale`, as a numerator and a denominator.
pub fn scaled(number: &str, scale: i8) -> Result<(i256, i256)> {
    let parse = || {
        let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let shift = exponent.parse::<i32>().ok()?.checked_add(i32::from(scale) - fraction.len() as i32)?;
        let (digits, power) = (
            i256::from_string(&[whole, fraction].concat())?,
            i256::from(10).checked_pow(shift.unsigned_abs())?,
        );
        Some(if shift >= 0 { (digits.checked_mul(power)?, i256::ONE) } else { (digits, power) })
    };
    parse().ok_or_else(|| malformed(number, "a number of at most 76 digits"))
}

fn from_hex(hex: &str) -> Option<Vec<u8>> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect()
}

pub fn malformed(text: &str, wanted: &str) -> Error {
    Error::invalid(format_args!("{text:?} is not {wanted}"))
}
