//! CSV and JSON. Both are parsed into chunks of [`Value`]s, which the first pass surveys and the second converts.

mod blocks;
mod convert;
mod csv;
mod csv_records;
mod date;
mod decode;
mod dialect;
mod first_pass;
mod json;
mod json_rows;
mod json_stream;
mod nested;
mod number;
mod oddities;
mod second_pass;
mod survey;
mod value;

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, FieldRef};
use tarn_runtime::{Error, Result};

use self::blocks::{Block, Blocks, Extent};
use self::convert::Style;
use self::csv_records::{RecordCutter, Syntax};
use self::dialect::Dialect;
use self::json_rows::RowCutter;
pub use self::json_stream::{JsonBatch, JsonStream};
use self::survey::Survey;
use self::value::{Cells, Chunk, Value};
use crate::source::Pass;
use crate::{DecimalMark, FileOptions};

/// As many as a table has.
const MAX_COLUMNS: usize = 8192;
const MAX_ROW_BYTES: usize = 1 << 30;
const CHUNK_BYTES: usize = 1 << 20;
const MAX_CHUNK_ROWS: usize = 8192;
/// Bounds a chunk whose rows are short, but leave out many or wide columns.
const MAX_CHUNK_VALUES: usize = 1 << 20;

/// JSON with more names than this is refused if each byte of it would make so many nulls, and that many in all.
const MANY_NAMES: usize = 1000;
const MAX_NULLS_PER_BYTE: usize = 32;
const FEW_NULLS: usize = 32 << 20;
const KEEP_NAMES_AS_DATA: &str = "keep them under one name, as in {\"id\": 1, \"data\": {...}}, and give that column the \
    type string to keep it as JSON, or the type of a map";

/// Takes some columns, and how many rows they have.
type Emit<'a> = &'a mut dyn FnMut(Vec<(FieldRef, ArrayRef)>, usize) -> Result<()>;

pub struct TextFile {
    /// `None` for JSON.
    dialect: Option<Arc<Dialect>>,
    columns: Vec<Column>,
    rows: usize,
    text_bytes: usize,
}

struct Column {
    name: String,
    /// What a chunk has it under.
    key: ColumnKey,
    /// Until the file is settled.
    survey: Survey,
    style: Style,
    /// Whether some rows lack it.
    is_omitted: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum ColumnKey {
    /// In CSV, where a name may be empty.
    Position(usize),
    Name(String),
}

impl ColumnKey {
    fn all(chunk: &Chunk, dialect: Option<&Dialect>) -> Vec<Self> {
        let key = |(at, cells): (usize, &Cells)| match dialect {
            Some(_) => Self::Position(at),
            None => Self::Name(cells.name.to_string()),
        };
        chunk.columns.iter().enumerate().map(key).collect()
    }
}

impl TextFile {
    pub fn names(&self) -> Vec<&str> {
        self.columns
            .iter()
            .map(|column| column.name.as_str())
            .collect()
    }

    /// Decides how numbers and dates are spelt, and gives the columns under these names. `given` says a column's
    /// type if it has one, and whether it is the key.
    pub fn settle(
        &mut self,
        names: &[String],
        given: impl Fn(&str) -> (Option<DataType>, bool),
        file_name: &str,
        options: &FileOptions,
        keeps_omissions: bool,
    ) -> Result<Vec<Field>> {
        let is_read_as_numbers =
            |(_, name): &(&Column, &String)| given(name).0.is_none_or(|given| given.is_numeric());
        let is_proved = |mark| {
            self.columns
                .iter()
                .zip(names)
                .filter(is_read_as_numbers)
                .any(|(column, _)| column.survey.proves(mark))
        };
        let delimiter = self.dialect.as_ref().map(|dialect| dialect.delimiter);
        let usual = if delimiter == Some(b';') {
            DecimalMark::Comma
        } else {
            DecimalMark::Point
        };
        let proved = match (is_proved(DecimalMark::Point), is_proved(DecimalMark::Comma)) {
            (true, true) => Some(usual),
            (true, false) => Some(DecimalMark::Point),
            (false, true) => Some(DecimalMark::Comma),
            (false, false) => None,
        };
        let mark = options.decimal_mark.or(proved).unwrap_or(usual);
        // One column's "8,10" must not turn another's 1.250 into thousands.
        let is_mark_sure = options.decimal_mark.is_some() || proved == Some(usual);
        if options.decimal_mark.is_none() && mark == DecimalMark::Comma && delimiter == Some(b',') {
            tracing::warn!(
                "{file_name}: commas in numbers are taken for decimal marks; the option decimal-mark decides"
            );
        }
        let mut fields = Vec::new();
        for (column, name) in self.columns.iter_mut().zip(names) {
            let (survey, (given, is_key)) = (std::mem::take(&mut column.survey), given(name));

            if let Some(odd) = survey.odd_one_out(mark).filter(|_| given.is_none()) {
                tracing::warn!(
                    "{file_name}: line {}, column {name:?}: {:?} makes the whole column text",
                    odd.line,
                    odd.text
                );
            }
            let is_text_key = is_key && !survey.is_plain_integers();
            let data_type = given.unwrap_or_else(|| {
                if is_text_key {
                    DataType::Utf8
                } else {
                    survey.data_type(mark)
                }
            });
            let doubt = |(line, problem)| {
                Error::invalid(format_args!("line {line}, column {name:?}: {problem}"))
            };
            if !is_mark_sure && data_type.is_numeric() {
                survey.ensure_clear_number(mark).map_err(doubt)?;
            }
            let date_order = survey.date_order(&data_type, options).map_err(doubt)?;
            column.style = Style {
                mark,
                date_order,
                is_key,
                ..Style::PLAIN
            };
            column.is_omitted &= keeps_omissions;
            fields.push(Field::new(name, data_type, true));
        }
        self.ensure_not_mostly_nulls(
            fields
                .iter()
                .filter(|field| given(field.name()).0.is_none()),
        )?;
        Ok(fields)
    }

    /// Where each row has a few of very many names, those are data and no columns.
    fn ensure_not_mostly_nulls<'a>(&self, inferred: impl Iterator<Item = &'a Field>) -> Result<()> {
        fn names_in(field: &Field) -> usize {
            match field.data_type() {
                DataType::Struct(fields) => fields.iter().map(|field| names_in(field)).sum(),
                _ => 1,
            }
        }
        let names: usize = inferred.map(names_in).sum();
        let values = names.saturating_mul(self.rows);
        if names <= MANY_NAMES
            || values <= FEW_NULLS.max(self.text_bytes.saturating_mul(MAX_NULLS_PER_BYTE))
        {
            return Ok(());
        }
        Err(Error::invalid(format_args!(
            "the rows have {names} names between them, and as columns those would be nearly all null; {KEEP_NAMES_AS_DATA}"
        )))
    }

    /// Whether some batches lack the column.
    pub fn may_omit(&self, column: usize) -> bool {
        self.columns
            .get(column)
            .is_some_and(|column| column.is_omitted)
    }
}

fn max_chunk_rows(fields: &[FieldRef]) -> usize {
    let row_values: usize = fields
        .iter()
        .map(|field| convert::values_in(field.data_type()))
        .sum();
    (MAX_CHUNK_VALUES / row_values.max(1)).clamp(1, MAX_CHUNK_ROWS)
}

/// Parses a whole file on all cores. `work` gets each chunk, and `take` its results in order.
fn parse<T: Send + 'static>(
    pass: &Arc<Pass>,
    dialect: Option<Arc<Dialect>>,
    max_rows: usize,
    options: &FileOptions,
    work: impl Fn(&Chunk, Extent) -> Result<T> + Send + Sync + 'static,
    take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let (mut text, work) = (decode::open(pass, options)?, Arc::new(work));
    let Some(dialect) = dialect else {
        let parse = move |block: Block<_>| work(&json_rows::parse(&block)?, block.extent());
        return Blocks::new(text, RowCutter::default(), max_rows).parse(
            pass.compute(),
            parse,
            take,
        );
    };
    csv_records::skip_lines(&mut text, dialect.skip_lines)?;
    let cutter = RecordCutter::new(
        Syntax::new(dialect.delimiter, options),
        dialect.skip_lines.saturating_add(1),
    );
    let options = Arc::new(options.clone());
    let parse = move |mut block: Block<u64>| {
        let extent = block.extent();
        work(&csv::parse(&mut block, &dialect, &options)?, extent)
    };
    Blocks::new(text, cutter, max_rows).parse(pass.compute(), parse, take)
}

fn cell(text: Option<&str>) -> Value<'_> {
    text.map_or(Value::Null, Value::Cell)
}

/// Of a value in a folder's name.
pub fn type_of(text: Option<&str>) -> DataType {
    let mut survey = Survey::default();
    survey.add(&cell(text), 0, &FileOptions::default());
    survey.data_type(DecimalMark::Point)
}

/// Reads strings that come from elsewhere as cells.
pub fn parse_cells<'a>(
    texts: impl Iterator<Item = Option<&'a str>>,
    field: &Field,
    is_key: bool,
) -> Result<ArrayRef> {
    let (cells, refusal) = (texts.map(cell).collect::<Vec<_>>(), |(_, problem)| {
        Error::invalid(format_args!("column {:?}: {problem}", field.name()))
    });
    convert::build(
        &cells.iter().collect::<Vec<_>>(),
        field,
        Style {
            is_key,
            ..Style::PLAIN
        },
    )
    .map_err(refusal)
}
