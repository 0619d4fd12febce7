//! Keys. In files every key is bytes, which sort as the keys do.

use std::fmt::Write;

use arrow::array::{Array, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Int64Type};
use tarn_runtime::{Error, ErrorKind, Result, type_name};

use super::{KeyEntries, Value};

/// Stored keys are held to it too, so it is part of the format and can't be lowered.
pub const MAX_KEY_BYTES: usize = 4096;
const SHOWN_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    String(String),
    Int(i64),
    Bytes(Vec<u8>),
}

impl Key {
    pub fn of_value(value: Value) -> Result<Self> {
        match value {
            Value::String(text) => Ok(Self::String(text.to_owned())),
            Value::Integer(number) => Ok(Self::Int(number)),
            Value::Bytes(bytes) => Ok(Self::Bytes(bytes.to_vec())),
            other => Err(Error::invalid(format_args!(
                "a key is a string, an integer or bytes, not {other}"
            ))),
        }
    }
}

#[derive(Clone, Copy)]
pub enum KeyType {
    String,
    Int,
    Bytes,
}

/// The keys from one to another, both included.
#[derive(Clone, Default)]
pub struct KeyRange {
    pub first: Vec<u8>,
    /// `None` for no end.
    pub last: Option<Vec<u8>>,
}

/// The bytes of integers that are encoded so sort as the integers do.
fn ordered(number: i64) -> [u8; 8] {
    (number ^ i64::MIN).to_be_bytes()
}

impl KeyType {
    pub fn of(field: &Field) -> Result<Self> {
        use DataType::*;
        match field.data_type() {
            Utf8 | LargeUtf8 => Ok(Self::String),
            Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 => Ok(Self::Int),
            Binary | LargeBinary | FixedSizeBinary(_) => Ok(Self::Bytes),
            other => Err(Error::invalid(format_args!(
                "column {:?} is {}, but a key is a string, binary, or an integer that fits int64",
                field.name(),
                type_name(other)
            ))),
        }
    }

    pub fn encode(self, key: &Key) -> Result<Vec<u8>> {
        match (self, key) {
            (Self::String, Key::String(text)) => Ok(text.as_bytes().to_vec()),
            (Self::Int, Key::Int(number)) => Ok(ordered(*number).to_vec()),
            (Self::Bytes, Key::Bytes(bytes)) => Ok(bytes.clone()),
            (_, Key::String(_)) => Err(self.wrong_type(Self::String)),
            (_, Key::Int(_)) => Err(self.wrong_type(Self::Int)),
            (_, Key::Bytes(_)) => Err(self.wrong_type(Self::Bytes)),
        }
    }

    pub fn decode(self, key: &[u8]) -> Key {
        match (self, <[u8; 8]>::try_from(key)) {
            (Self::Int, Ok(bytes)) => Key::Int(i64::from_be_bytes(bytes) ^ i64::MIN),
            (Self::String, _) => Key::String(String::from_utf8_lossy(key).into_owned()),
            _ => Key::Bytes(key.to_vec()),
        }
    }

    /// Adds a column's keys to `entries`, with rows that count from `first_row`.
    pub fn collect(
        self,
        column: &dyn Array,
        first_row: u64,
        entries: &mut KeyEntries,
    ) -> Result<()> {
        if column.null_count() > 0 {
            return Err(Error::invalid("a row's key is null"));
        }
        if let Self::Int = self {
            let numbers = cast(column, &DataType::Int64).map_err(Error::internal)?;
            let mut numbers = numbers
                .as_primitive::<Int64Type>()
                .values()
                .iter()
                .zip(first_row..);
            return numbers.try_for_each(|(number, row)| entries.push(&ordered(*number), row));
        }
        let keys = cast(column, &DataType::LargeBinary).map_err(Error::internal)?;
        keys.as_binary::<i64>()
            .iter()
            .flatten()
            .zip(first_row..)
            .try_for_each(|(key, row)| {
                if key.len() > MAX_KEY_BYTES {
                    let shown = self.show(key);
                    return Err(Error::invalid(format_args!(
                        "key {shown} is longer than {MAX_KEY_BYTES} bytes"
                    )));
                }
                entries.push(key, row)
            })
    }

    pub fn repeated(self, key: &[u8]) -> Error {
        ErrorKind::DuplicateKey.error(format_args!(
            "key {} is given more than once",
            self.show(key)
        ))
    }

    pub fn taken(self, key: &[u8]) -> Error {
        ErrorKind::DuplicateKey.error(format_args!(
            "key {} is already in the table",
            self.show(key)
        ))
    }

    pub fn show(self, key: &[u8]) -> String {
        let start = &key[..key.len().min(SHOWN_BYTES)];
        let shown = match self.decode(start) {
            Key::Int(number) => number.to_string(),
            Key::String(text) => format!("{text:?}"),
            Key::Bytes(bytes) => bytes.iter().fold("0x".to_owned(), |mut hex, byte| {
                let _ = write!(hex, "{byte:02x}");
                hex
            }),
        };
        if start.len() < key.len() {
            shown + "..."
        } else {
            shown
        }
    }

    fn wrong_type(self, given: Self) -> Error {
        let name = |key_type| match key_type {
            Self::String => "a string",
            Self::Int => "an integer",
            Self::Bytes => "binary",
        };
        Error::invalid(format_args!(
            "the table's key is {}, not {}",
            name(self),
            name(given)
        ))
    }
}
