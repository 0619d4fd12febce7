//! Builds arrays from values. One that doesn't fit its type is an error, and only floats are rounded.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, ListArray, NullArray, PrimitiveArray, PrimitiveBuilder,
    StringBuilder, make_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::*;
use arrow::error::ArrowError;
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use chrono::{NaiveDate, NaiveTime, TimeDelta};
use tarn_runtime::type_name;

use super::nested::{length, list_items, maps, structs, vectors};
use super::number::{self, Number};
use super::value::{Value, shown};
use super::{date, json};
use crate::{DateOrder, DecimalMark};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// The position of a value, and what is wrong with it.
pub type Misfit = (usize, String);

/// How a column is spelt.
#[derive(Clone, Copy)]
pub struct Style {
    pub mark: DecimalMark,
    pub date_order: Option<DateOrder>,
    pub is_key: bool,
    /// Otherwise an integer that a float64 would round is refused, since it is more likely an id than a measure.
    pub rounds_any_float: bool,
}

impl Style {
    pub const PLAIN: Self = Self {
        mark: DecimalMark::Point,
        date_order: None,
        is_key: false,
        rounds_any_float: false,
    };
}

/// How many values even a null of this type takes.
pub fn values_in(data_type: &DataType) -> usize {
    match data_type {
        DataType::FixedSizeList(item, size) => {
            values_in(item.data_type()).saturating_mul(*size as usize)
        }
        DataType::Struct(fields) => fields
            .iter()
            .map(|field| values_in(field.data_type()))
            .fold(1, usize::saturating_add),
        _ => 1,
    }
}

pub fn build(values: &[&Value], field: &Field, style: Style) -> Result<ArrayRef, Misfit> {
    let array = Converter {
        values,
        data_type: field.data_type(),
        style,
    }
    .array()?;
    match array
        .logical_nulls()
        .filter(|_| !field.is_nullable())
        .and_then(|nulls| nulls.iter().position(|is_valid| !is_valid))
    {
        Some(at) => Err((
            at,
            if style.is_key {
                "the key is missing"
            } else {
                "a value is required"
            }
            .to_owned(),
        )),
        None => Ok(array),
    }
}

pub struct Converter<'a> {
    pub values: &'a [&'a Value<'a>],
    pub data_type: &'a DataType,
    pub style: Style,
}

impl Converter<'_> {
    pub fn array(&self) -> Result<ArrayRef, Misfit> {
        use DataType::*;
        match self.data_type {
            Null => self
                .each("null", |_, _| None::<()>)
                .map(|nulls| Arc::new(NullArray::new(nulls.len())) as _),
            Boolean => Ok(Arc::new(BooleanArray::from(
                self.each("true or false", |_, text| truth(text))?,
            ))),
            Int8 => self.integers::<Int8Type>(),
            Int16 => self.integers::<Int16Type>(),
            Int32 => self.integers::<Int32Type>(),
            Int64 => self.integers::<Int64Type>(),
            UInt8 => self.integers::<UInt8Type>(),
            UInt16 => self.integers::<UInt16Type>(),
            UInt32 => self.integers::<UInt32Type>(),
            UInt64 => self.integers::<UInt64Type>(),
            // From 65,520 on, a number would round to infinity.
            Float16 => self.floats::<Float32Type>(65520f32.next_down()),
            Float32 => self.floats::<Float32Type>(f32::MAX),
            Float64 => self.floats::<Float64Type>(f64::MAX),
            Decimal128(precision, scale) => {
                self.decimals::<Decimal128Type>(*precision, *scale, |digits| digits.parse().ok())
            }
            Decimal256(precision, scale) => {
                self.decimals::<Decimal256Type>(*precision, *scale, i256::from_string)
            }
            Utf8 | LargeUtf8 | Utf8View => self.strings(),
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => self.binaries(),
            Date32 | Date64 => self.dates(),
            Timestamp(unit, zone) => self.timestamps(*unit, zone.is_some()),
            Time32(unit) | Time64(unit) => self.spans("a time of day", *unit, |text| {
                Some(date::parse_time(text)? - NaiveTime::MIN)
            }),
            Duration(unit) => {
                self.spans("a duration, such as PT1H30M", *unit, date::parse_duration)
            }
            List(_) | LargeList(_) | FixedSizeList(..) | Struct(_) | Map(..) => self.nested(),
            other => Err((0, format!("text can't be read as {}", type_name(other)))),
        }
    }

    /// Reads each value that is not missing.
    fn each<T>(
        &self,
        expected: &str,
        read: impl Fn(&Value, &str) -> Option<T>,
    ) -> Result<Vec<Option<T>>, Misfit> {
        let one = |(at, value): (usize, &&Value)| {
            value
                .trimmed()
                .map(|text| read(value, text).ok_or_else(|| misfit(at, text, expected)))
                .transpose()
        };
        self.values.iter().enumerate().map(one).collect()
    }

    fn primitives<T: ArrowPrimitiveType>(
        &self,
        expected: &str,
        read: impl Fn(&Value, &str) -> Option<T::Native>,
    ) -> Result<PrimitiveArray<T>, Misfit> {
        let mut numbers = PrimitiveBuilder::with_capacity(self.values.len());
        for (at, value) in self.values.iter().enumerate() {
            match value.trimmed() {
                Some(text) => numbers
                    .append_value(read(value, text).ok_or_else(|| misfit(at, text, expected))?),
                None => numbers.append_null(),
            }
        }
        Ok(numbers.finish())
    }

    fn strings(&self) -> Result<ArrayRef, Misfit> {
        let texts = self.values.iter().map(|value| value.text());
        let mut strings =
            StringBuilder::with_capacity(texts.len(), texts.clone().flatten().map(str::len).sum());
        strings.extend(texts);
        self.cast(strings.finish())
    }

    fn number<'t>(&self, value: &Value, text: &'t str) -> Option<Number<'t>> {
        number::parse(
            text,
            if matches!(value, Value::Cell(_)) {
                self.style.mark
            } else {
                DecimalMark::Point
            },
        )
    }

    fn integers<T: ArrowPrimitiveType<Native: std::str::FromStr>>(
        &self,
    ) -> Result<ArrayRef, Misfit> {
        let read = |value: &Value, text: &str| match self.number(value, text)? {
            // 007 and 7 are two keys, and 1.23457E+18 is what a spreadsheet has left of one.
            number if self.style.is_key && (number.may_be_label || number.is_scientific) => None,
            number if number.is_whole() => number.plain.parse().ok(),
            number => number.scaled(0)?.parse().ok(),
        };
        let expected = if self.style.is_key {
            "a plain integer that fits"
        } else {
            "an integer that fits"
        };
        Ok(Arc::new(self.primitives::<T>(
            &format!("{expected} {}", type_name(self.data_type)),
            read,
        )?))
    }

    fn floats<T>(&self, greatest: T::Native) -> Result<ArrayRef, Misfit>
    where
        T: ArrowPrimitiveType<Native: std::str::FromStr + std::ops::Neg<Output = T::Native>>,
    {
        let read = |value: &Value, text: &str| {
            let in_range = |float: &T::Native| (-greatest..=greatest).contains(float);
            if self.style.rounds_any_float
                && let Some(float) = text.parse().ok().filter(in_range)
            {
                return Some(float);
            }
            let number = self
                .number(value, text)
                .filter(|number| !number.is_whole() || number.fits_float())?;
            let is_spelt_out = number.whole_digits + number.scale == 0;
            number
                .plain
                .parse()
                .ok()
                .filter(|float| is_spelt_out || in_range(float))
        };
        self.cast(self.primitives::<T>(
            &format!("a number that fits {}", type_name(self.data_type)),
            read,
        )?)
    }

    fn decimals<T: DecimalType>(
        &self,
        precision: u8,
        scale: i8,
        parse: fn(&str) -> Option<T::Native>,
    ) -> Result<ArrayRef, Misfit> {
        let read = |value: &Value, text: &str| {
            parse(&self.number(value, text)?.scaled(scale.into())?)
                .filter(|digits| T::is_valid_decimal_precision(*digits, precision))
        };
        let decimals = self.primitives::<T>(
            &format!("a number that fits {}", type_name(self.data_type)),
            read,
        )?;
        Ok(Arc::new(decimals.with_data_type(self.data_type.clone())))
    }

    fn binaries(&self) -> Result<ArrayRef, Misfit> {
        let (size, expected) = match self.data_type {
            DataType::FixedSizeBinary(size) => {
                (Some(*size as usize), format!("{size} bytes in Base64"))
            }
            _ => (None, "Base64".to_owned()),
        };
        let read = |(at, value): (usize, &&Value)| {
            let decode = |text| {
                BASE64
                    .decode(text)
                    .ok()
                    .filter(|bytes| size.is_none_or(|size| size == bytes.len()))
            };
            value
                .text()
                .map(|text| decode(text).ok_or_else(|| misfit(at, text, &expected)))
                .transpose()
        };
        self.cast(
            self.values
                .iter()
                .enumerate()
                .map(read)
                .collect::<Result<BinaryArray, _>>()?,
        )
    }

    fn dates(&self) -> Result<ArrayRef, Misfit> {
        let read = |_: &Value, text: &str| {
            let moment = date::parse_known(text)
                .filter(|moment| moment.time.is_none_or(|time| time == NaiveTime::MIN))?;
            moment
                .day_in(self.style.date_order)
                .map(Date32Type::from_naive_date)
        };
        self.cast(self.primitives::<Date32Type>("a date", read)?)
    }

    fn timestamps(&self, unit: TimeUnit, is_zoned: bool) -> Result<ArrayRef, Misfit> {
        let read = |text: &str| {
            let moment = date::parse_known(text)
                .filter(|moment| moment.offset_seconds.is_some() == is_zoned)?;
            let days = moment.day_in(self.style.date_order)? - NaiveDate::default();
            let offset = TimeDelta::seconds(moment.offset_seconds.unwrap_or(0).into());
            Some(days + (moment.time.unwrap_or_default() - NaiveTime::MIN) - offset)
        };
        self.spans(
            if is_zoned {
                "a time with an offset, such as Z"
            } else {
                "a time without an offset"
            },
            unit,
            read,
        )
    }

    fn spans(
        &self,
        expected: &str,
        unit: TimeUnit,
        read: impl Fn(&str) -> Option<TimeDelta>,
    ) -> Result<ArrayRef, Misfit> {
        let (unit_nanos, is_narrow) = (
            1000i128.pow(3 - unit as u32),
            matches!(self.data_type, DataType::Time32(_)),
        );
        let count = |_: &Value, text: &str| {
            let span = read(text)?;
            let nanos =
                i128::from(span.num_seconds()) * 1_000_000_000 + i128::from(span.subsec_nanos());
            i64::try_from(nanos / unit_nanos)
                .ok()
                .filter(|_| nanos % unit_nanos == 0)
        };
        let counts = self.primitives::<Int64Type>(
            &format!("{expected}, that fits {}", type_name(self.data_type)),
            count,
        )?;
        let data = if is_narrow {
            counts.unary::<_, Int32Type>(|count| count as i32).into()
        } else {
            arrow::array::ArrayData::from(counts)
        };
        data.into_builder()
            .data_type(self.data_type.clone())
            .build()
            .map(make_array)
            .map_err(refused)
    }

    fn nested(&self) -> Result<ArrayRef, Misfit> {
        let wants_list = !matches!(self.data_type, DataType::Struct(_) | DataType::Map(..));
        // In CSV, they are JSON inside a cell.
        let in_cells: Vec<Option<Value>> = self
            .values
            .iter()
            .map(|value| {
                if let Value::Cell(text) = value {
                    json::value_of(text)
                } else {
                    None
                }
            })
            .collect();
        let unpack = |(at, (value, in_cell)): (usize, (&&'_ Value, &'_ Option<Value>))| match (
            value.trimmed(),
            in_cell.as_ref().unwrap_or(value),
        ) {
            (None, _) => Ok(false),
            (_, Value::List(_)) if wants_list => Ok(true),
            (_, Value::Object(_)) if !wants_list => Ok(true),
            (Some(text), _) => Err(misfit(
                at,
                text,
                if wants_list {
                    "a JSON array"
                } else {
                    "a JSON object"
                },
            )),
        };
        let nulls = NullBuffer::from(
            self.values
                .iter()
                .zip(&in_cells)
                .enumerate()
                .map(unpack)
                .collect::<Result<Vec<_>, _>>()?,
        );
        let values: Vec<&Value> = self
            .values
            .iter()
            .zip(&in_cells)
            .map(|(value, in_cell)| in_cell.as_ref().unwrap_or(value))
            .collect();
        let style = Style {
            is_key: false,
            ..self.style
        };
        match self.data_type {
            DataType::Struct(fields) => structs(&values, fields, nulls, style),
            DataType::Map(entry, is_sorted) => maps(&values, entry, *is_sorted, nulls, style),
            DataType::FixedSizeList(item, size) => vectors(&values, item, *size, nulls, style),
            DataType::List(item) | DataType::LargeList(item) => {
                let offsets = OffsetBuffer::from_lengths(values.iter().map(|value| length(value)));
                let items = list_items(&values, item, &offsets, style)?;
                self.cast(
                    ListArray::try_new(item.clone(), offsets, items, Some(nulls))
                        .map_err(refused)?,
                )
            }
            other => Err((0, format!("text can't be read as {}", type_name(other)))),
        }
    }

    fn cast(&self, array: impl arrow::array::Array) -> Result<ArrayRef, Misfit> {
        cast_with_options(
            &array,
            self.data_type,
            &CastOptions {
                safe: false,
                ..Default::default()
            },
        )
        .map_err(refused)
    }
}

fn truth(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    is_among(["true", "t", "yes", "y", "1"])
        .then_some(true)
        .or(is_among(["false", "f", "no", "n", "0"]).then_some(false))
}

fn misfit(at: usize, text: &str, expected: &str) -> Misfit {
    (at, format!("{:?} is not {expected}", shown(text)))
}

/// Arrow doesn't say which value it was.
pub fn refused(error: ArrowError) -> Misfit {
    (0, format!("here or further on: {error}"))
}
