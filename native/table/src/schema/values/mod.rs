//! Plain values, as a Java program gives them, and how they become Arrow arrays of a column's type.

mod floats;
mod numbers;
mod shapes;
mod to_arrow;

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit, i256};
use tarn_files::Spool;
use tarn_runtime::{Error, Result};

use crate::schema::Key;

pub use floats::{nearest_float, round_to_float};
pub use shapes::{build_by_shape, build_given, build_whole};
pub use to_arrow::build_rows;

/// What a count of nanoseconds means. Those of a time of day count from midnight, and those of a date from 1970.
#[derive(Clone, Copy, PartialEq)]
pub enum TimeKind {
    Date,
    TimeOfDay,
    Instant,
    LocalDateTime,
    Duration,
}

impl TimeKind {
    /// For a type of time, its kind and how many nanoseconds one of its units is.
    pub fn of(data_type: &DataType) -> Option<(Self, i128)> {
        match data_type {
            DataType::Date32 => Some((Self::Date, 86_400 * unit_nanos(&TimeUnit::Second))),
            DataType::Date64 => Some((Self::Date, unit_nanos(&TimeUnit::Millisecond))),
            DataType::Time32(unit) | DataType::Time64(unit) => {
                Some((Self::TimeOfDay, unit_nanos(unit)))
            }
            DataType::Timestamp(unit, Some(_)) => Some((Self::Instant, unit_nanos(unit))),
            DataType::Timestamp(unit, None) => Some((Self::LocalDateTime, unit_nanos(unit))),
            DataType::Duration(unit) => Some((Self::Duration, unit_nanos(unit))),
            _ => None,
        }
    }

    fn java_name(self) -> &'static str {
        match self {
            Self::Date => "LocalDate",
            Self::TimeOfDay => "LocalTime",
            Self::Instant => "Instant",
            Self::LocalDateTime => "LocalDateTime",
            Self::Duration => "Duration",
        }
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

/// A value before it has met its column's type. Whoever makes one bounds its nesting.
#[derive(Clone)]
pub enum Value<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    String(&'a str),
    Bytes(&'a [u8]),
    /// Bytes in a temporary file, which are read straight into their array.
    Spooled(Arc<Spool>),
    Floats(Vec<f32>),
    Decimal {
        unscaled: i256,
        scale: i32,
    },
    Temporal {
        kind: TimeKind,
        nanos: i128,
    },
    List(Vec<Self>),
    Map(Vec<(Self, Self)>),
    Row(Vec<(&'a str, Self)>),
}

impl<'a> Value<'a> {
    pub fn into_key(self) -> Result<Key> {
        match self {
            Self::String(text) => Ok(Key::String(text.to_owned())),
            Self::Integer(number) => Ok(Key::Int(number)),
            Self::Bytes(bytes) => Ok(Key::Bytes(bytes.to_vec())),
            other => Err(Error::invalid(format_args!(
                "a key is a string, an integer or bytes, not {other}"
            ))),
        }
    }

    /// The columns that a row gives.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        let cells = if let Self::Row(cells) = self {
            cells.as_slice()
        } else {
            &[]
        };
        cells.iter().map(|(name, _)| *name)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }
}

/// For errors. Text and bytes are not shown: they may be long, or secret.
impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => write!(formatter, "null"),
            Self::Boolean(value) => write!(formatter, "the boolean {value}"),
            Self::Integer(value) => write!(formatter, "the integer {value}"),
            Self::Float(value) => write!(formatter, "the number {value:?}"),
            Self::String(_) => write!(formatter, "a string"),
            Self::Bytes(bytes) => write!(formatter, "{} bytes", bytes.len()),
            Self::Spooled(_) => write!(formatter, "the bytes of a stream or a file"),
            Self::Floats(floats) => write!(formatter, "{} floats", floats.len()),
            Self::Decimal { unscaled, scale } => {
                write!(formatter, "the decimal {unscaled}e{}", -i64::from(*scale))
            }
            Self::Temporal { kind, .. } => write!(formatter, "this {}", kind.java_name()),
            Self::List(items) => write!(formatter, "a list of {}", items.len()),
            Self::Map(_) => write!(formatter, "a map"),
            Self::Row(_) => write!(formatter, "a row"),
        }
    }
}
