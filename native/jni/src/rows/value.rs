use std::fmt;

use arrow::datatypes::i256;
use tarn_table::{Error, Literal, Result};

use super::{SECOND_NANOS, tag};
use crate::wire::{Reader, malformed};

/// A value as Java gave it, before it has met its column's type. Java bounds the nesting.
#[derive(Clone)]
pub enum Value<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    String(&'a str),
    Bytes(&'a [u8]),
    Floats(Vec<f32>),
    Decimal { unscaled: i256, scale: i32 },
    Temporal { tag: u8, nanos: i128 },
    List(Vec<Self>),
    Map(Vec<(Self, Self)>),
    Row(Vec<(&'a str, Self)>),
}

impl<'a> Value<'a> {
    pub fn read(request: &mut Reader<'a>) -> Result<Self> {
        Ok(match request.byte()? {
            tag::NULL => Self::Null,
            tag::BOOLEAN => Self::Boolean(request.flag()?),
            tag::LONG => Self::Integer(request.long()?),
            tag::DOUBLE => Self::Float(f64::from_le_bytes(request.array()?)),
            tag::STRING => Self::String(request.text()?),
            tag::BYTES => Self::Bytes(request.bytes()?),
            tag::FLOATS => Self::Floats(request.floats()?),
            tag::DECIMAL => {
                Self::Decimal { scale: request.int()?, unscaled: i256::from_be_bytes(request.array()?) }
            }
            tag @ tag::DATE..=tag::DURATION => Self::Temporal {
                tag,
                nanos: i128::from(request.long()?) * SECOND_NANOS + i128::from(request.int()?),
            },
            tag::LIST => Self::List(request.list(Self::read)?),
            tag::MAP => Self::Map(request.list(|entry| Ok((Self::read(entry)?, Self::read(entry)?)))?),
            tag::ROW => Self::Row(request.list(|field| Ok((field.text()?, Self::read(field)?)))?),
            _ => return Err(malformed()),
        })
    }

    /// For a parameter of SQL.
    pub fn into_literal(self) -> Result<Literal> {
        Ok(match self {
            Self::Null => Literal::Null,
            Self::Boolean(value) => Literal::Boolean(value),
            Self::Integer(number) => Literal::Number(number.to_string()),
            Self::Float(number) => Literal::Float(number),
            Self::Decimal { unscaled, scale } => Literal::Number(format!("{unscaled}e{}", -i64::from(scale))),
            Self::String(text) => Literal::Text(text.to_owned()),
            Self::Bytes(bytes) => Literal::Bytes(bytes.to_vec()),
            Self::Temporal { tag, nanos } => Literal::TimeParameter(Box::new(match tag {
                tag::TIME => Literal::Time(nanos),
                tag::DURATION => Literal::Duration(nanos),
                _ => Literal::Moment(nanos),
            })),
            Self::Floats(floats) => {
                Literal::List(floats.into_iter().map(|float| Literal::Float(float.into())).collect())
            }
            Self::List(items) => {
                Literal::List(items.into_iter().map(Self::into_literal).collect::<Result<_>>()?)
            }
            other => return Err(Error::invalid(format_args!("a parameter can't be {other}"))),
        })
    }

    /// The columns that a row gives.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        let cells = if let Self::Row(cells) = self { cells.as_slice() } else { &[] };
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
            Self::Floats(floats) => write!(formatter, "{} floats", floats.len()),
            Self::Decimal { unscaled, scale } => {
                write!(formatter, "the decimal {unscaled}e{}", -i64::from(*scale))
            }
            Self::Temporal { tag, .. } => {
                let names = ["LocalDate", "LocalTime", "Instant", "LocalDateTime", "Duration"];
                write!(formatter, "this {}", names[usize::from(tag - tag::DATE)])
            }
            Self::List(items) => write!(formatter, "a list of {}", items.len()),
            Self::Map(_) => write!(formatter, "a map"),
            Self::Row(_) => write!(formatter, "a row"),
        }
    }
}
