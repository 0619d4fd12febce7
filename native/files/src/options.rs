use arrow::datatypes::Fields;

use crate::Format;

/// What is `None` is learnt from each file.
#[derive(Clone, Default)]
pub struct FileOptions {
    pub format: Option<Format>,
    /// A label of the WHATWG encoding standard.
    pub encoding: Option<String>,
    pub delimiter: Option<u8>,
    pub quoting: Option<Quoting>,
    /// How many lines come before the header.
    pub skip_lines: Option<u64>,
    /// The columns of CSV that has no header.
    pub names: Option<Vec<String>>,
    /// What stands for null even in a column of text.
    pub null_text: Option<String>,
    pub decimal_mark: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
    /// The types of some columns.
    pub types: Fields,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

/// How a quote is written inside a quoted value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Quoting {
    #[default]
    Doubled,
    Backslash,
    /// Quotes are text like any other.
    None,
}
