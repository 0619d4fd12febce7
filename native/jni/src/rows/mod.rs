//! Plain `Row`s, to and from Arrow. Each value is a tag and then its content.
//! `dev.tarn.Values` is the other side.

mod from_arrow;
mod value;

use arrow::datatypes::TimeUnit;
use tarn_table::unit_nanos;

pub use from_arrow::{EncodedRows, encode_in_pieces};

mod tag {
    pub const NULL: u8 = 0;
    pub const BOOLEAN: u8 = 1;
    pub const INT: u8 = 2;
    pub const LONG: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const DOUBLE: u8 = 5;
    pub const STRING: u8 = 6;
    pub const BYTES: u8 = 7;
    pub const FLOATS: u8 = 8;
    /// The scale, and the unscaled value in 32 big-endian bytes.
    pub const DECIMAL: u8 = 9;
    // Each of these five is seconds and then nanoseconds, from 1970 or from midnight.
    pub const DATE: u8 = 10;
    pub const TIME: u8 = 11;
    pub const INSTANT: u8 = 12;
    pub const DATE_TIME: u8 = 13;
    pub const DURATION: u8 = 14;
    pub const LIST: u8 = 15;
    pub const MAP: u8 = 16;
    pub const ROW: u8 = 17;
    /// The handle of a temporary file with the bytes.
    pub const SPOOLED: u8 = 18;
}

const SECOND_NANOS: i128 = 1_000_000_000;

/// For a temporal type, its tag and how many nanoseconds one of its units is.
fn temporal(data_type: &arrow::datatypes::DataType) -> Option<(u8, i128)> {
    use arrow::datatypes::DataType::*;
    match data_type {
        Date32 => Some((tag::DATE, 86_400 * SECOND_NANOS)),
        Date64 => Some((tag::DATE, unit_nanos(&TimeUnit::Millisecond))),
        Time32(unit) | Time64(unit) => Some((tag::TIME, unit_nanos(unit))),
        Timestamp(unit, Some(_)) => Some((tag::INSTANT, unit_nanos(unit))),
        Timestamp(unit, None) => Some((tag::DATE_TIME, unit_nanos(unit))),
        Duration(unit) => Some((tag::DURATION, unit_nanos(unit))),
        _ => None,
    }
}
