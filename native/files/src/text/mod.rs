//! CSV and JSON. Both are parsed into chunks of [`Value`]s, which the first pass surveys and the second converts.

mod convert;
mod csv;
mod date;
mod decode;
mod dialect;
mod json;
mod json_rows;
mod json_stream;
mod nested;
mod number;
mod oddities;
mod survey;
mod value;

use std::collections::BTreeMap;
use std::io::BufRead;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, FieldRef};
use tarn_runtime::{Error, Result};

use self::convert::Style;
use self::dialect::Dialect;
pub use self::json_stream::{JsonBatch, JsonStream};
use self::oddities::Oddities;
use self::survey::Survey;
use self::value::{Chunk, Value};
use crate::source::Pass;
use crate::{DecimalMark, FileOptions, Format};

/// As many as a table has.
const MAX_COLUMNS: usize = 8192;
const MAX_ROW_BYTES: usize = 1 << 30;
const CHUNK_BYTES: usize = 1 << 20;
const MAX_CHUNK_ROWS: usize = 8192;
/// Bounds a chunk whose rows are short, but leave out many or wide columns.
const MAX_CHUNK_VALUES: usize = 1 << 20;

/// Takes some columns, and how many rows they have.
type Emit<'a> = &'a mut dyn FnMut(Vec<(FieldRef, ArrayRef)>, usize) -> Result<()>;

pub struct TextFile {
    /// `None` for JSON.
    dialect: Option<Dialect>,
    columns: Vec<Column>,
}

struct Column {
    name: String,
    /// Its place in a chunk.
    position: usize,
    /// Until the file is settled.
    survey: Survey,
    style: Style,
    /// Whether some rows lack it.
    is_omitted: bool,
}

impl TextFile {
    pub fn survey(
        pass: &Arc<Pass>,
        format: Option<Format>,
        name: &str,
        options: &FileOptions,
    ) -> Result<Self> {
        let start = decode::start(pass, options)?;
        let is_json = format.map_or_else(
            || json_rows::begins(&start),
            |format| format == Format::Json,
        );
        let dialect = if is_json {
            None
        } else {
            Some(Dialect::sniff(&start, name, options)?)
        };
        let mut names = dialect
            .as_ref()
            .map_or(Vec::new(), |dialect| dialect.names.clone());
        let (mut surveys, mut rows) = (Vec::<(Survey, usize)>::new(), 0);
        let mut oddities = Oddities::default();
        parse(
            decode::open(pass, options)?,
            dialect.as_ref(),
            &mut names,
            MAX_CHUNK_ROWS,
            options,
            &mut |chunk| {
                surveys.resize_with(chunk.columns.len(), Default::default);
                rows += chunk.lines.len();
                oddities.note(chunk, dialect.as_ref(), options)?;
                for ((survey, present), values) in surveys.iter_mut().zip(&chunk.columns) {
                    *present += values
                        .iter()
                        .filter(|value| !matches!(value, Value::Absent))
                        .count();
                    values
                        .iter()
                        .zip(&chunk.lines)
                        .for_each(|(value, line)| survey.add(value, *line, options));
                }
                Ok(())
            },
        )?;
        oddities.warn(name);
        surveys.resize_with(names.len(), Default::default);
        let mut columns = Vec::new();
        for (position, (name, (survey, present))) in names.into_iter().zip(surveys).enumerate() {
            let name = match survey.first_line() {
                _ if !name.is_empty() => name,
                None => continue,
                // pandas and R give their row numbers no name.
                Some(_) if position == 0 => "column_1".to_owned(),
                Some(line) => {
                    return Err(Error::invalid(format_args!(
                        "line {line}: column {} has a value but no name; if the header is further down, set the option skip-lines",
                        position + 1
                    )));
                }
            };
            columns.push(Column {
                name,
                position,
                survey,
                style: Style::PLAIN,
                is_omitted: present < rows,
            });
        }
        if columns.is_empty() {
            return Err(Error::invalid("it has no columns"));
        }
        Ok(Self { dialect, columns })
    }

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
        Ok(fields)
    }

    /// Whether some batches lack the column.
    pub fn may_omit(&self, column: usize) -> bool {
        self.columns
            .get(column)
            .is_some_and(|column| column.is_omitted)
    }

    pub fn read(
        &self,
        pass: &Arc<Pass>,
        fields: &[FieldRef],
        options: &FileOptions,
        emit: Emit,
    ) -> Result<()> {
        let mut names =
            vec![String::new(); self.columns.last().map_or(0, |last| last.position + 1)];
        self.columns
            .iter()
            .for_each(|column| names[column.position].clone_from(&column.name));
        let max_rows = max_chunk_rows(fields);
        parse(
            decode::open(pass, options)?,
            self.dialect.as_ref(),
            &mut names,
            max_rows,
            options,
            &mut |chunk| {
                for (omitted, rows) in self.by_omissions(chunk) {
                    let kept = self
                        .columns
                        .iter()
                        .zip(fields)
                        .filter(|(column, _)| !omitted.contains(&column.position));
                    let build = |(column, field): (&Column, &FieldRef)| {
                        let values: Vec<&Value> = rows
                            .iter()
                            .map(|row| &chunk.columns[column.position][*row])
                            .collect();
                        let array = convert::build(&values, field, column.style).map_err(
                            |(at, problem)| {
                                Error::invalid(format_args!(
                                    "line {}, column {:?}: {problem}",
                                    chunk.lines[rows[at]],
                                    field.name()
                                ))
                            },
                        );
                        Ok((field.clone(), array?))
                    };
                    emit(kept.map(build).collect::<Result<_>>()?, rows.len())?;
                }
                Ok(())
            },
        )
    }

    /// A chunk's rows, by the positions of the columns that they leave out.
    fn by_omissions(&self, chunk: &Chunk) -> BTreeMap<Vec<usize>, Vec<usize>> {
        let optional: Vec<usize> = self
            .columns
            .iter()
            .filter(|column| column.is_omitted)
            .map(|column| column.position)
            .collect();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for row in 0..chunk.lines.len() {
            let omitted = optional
                .iter()
                .copied()
                .filter(|at| matches!(chunk.columns[*at][row], Value::Absent));
            groups.entry(omitted.collect()).or_default().push(row);
        }
        groups
    }
}

fn max_chunk_rows(fields: &[FieldRef]) -> usize {
    let row_values: usize = fields
        .iter()
        .map(|field| convert::values_in(field.data_type()))
        .sum();
    (MAX_CHUNK_VALUES / row_values.max(1)).clamp(1, MAX_CHUNK_ROWS)
}

/// JSON adds the names that it meets to `names`.
fn parse(
    text: impl BufRead,
    dialect: Option<&Dialect>,
    names: &mut Vec<String>,
    max_rows: usize,
    options: &FileOptions,
    take: &mut dyn FnMut(&Chunk) -> Result<()>,
) -> Result<()> {
    match dialect {
        Some(dialect) => csv::parse(text, dialect, max_rows, options, take),
        None => json_rows::parse(text, names, max_rows, take),
    }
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
