//! Signs that a file which parses is not what its writer meant.

use tarn_runtime::{Error, Result};

use super::dialect::Dialect;
use super::value::{Cells, Chunk, Value};
use crate::FileOptions;

/// Each is a line.
#[derive(Default)]
pub struct Oddities {
    /// `None` until there is a row.
    footer: Option<Option<u64>>,
    rows_in_a_value: Option<u64>,
}

impl Oddities {
    pub fn of(chunk: &Chunk, dialect: Option<&Dialect>, options: &FileOptions) -> Result<Self> {
        let mut found = Self::default();
        let first_with = |is_odd: fn(&str) -> bool| {
            let row_in = |cells: &Cells| {
                let odd = cells
                    .values
                    .iter()
                    .position(|value| value.text().is_some_and(is_odd));
                odd.map(|at| cells.rows[at] as usize)
            };
            let (row, column) = chunk
                .columns
                .iter()
                .map(row_in)
                .zip(1_usize..)
                .filter_map(|(row, column)| Some((row?, column)))
                .min()?;
            Some((chunk.lines[row], column))
        };
        // That is what a decoder makes of bytes that it doesn't know.
        if let Some(encoding) = &options.encoding
            && let Some((line, column)) =
                first_with(|text| text.contains(char::REPLACEMENT_CHARACTER))
        {
            let column = match dialect {
                Some(_) => column.to_string(),
                None => chunk.columns[column - 1].name.to_string(),
            };
            return Err(Error::invalid(format_args!(
                "line {line}, column {column}: the text is not {encoding}"
            )));
        }
        let Some(dialect) = dialect else {
            return Ok(found);
        };
        if dialect.delimiter == b'\t' && options.quoting.is_none() {
            found.rows_in_a_value =
                first_with(|text| text.contains('\n') && text.contains('\t')).map(|(line, _)| line);
        }
        if let Some(line) = chunk.lines.last() {
            let cells: Vec<_> = chunk
                .columns
                .iter()
                .map(|cells| cells.values.last().and_then(Value::text))
                .collect();
            found.footer = Some(is_footer(&cells).then_some(*line));
        }
        Ok(found)
    }

    pub fn add(&mut self, later: Self) {
        self.footer = later.footer.or(self.footer);
        self.rows_in_a_value = self.rows_in_a_value.or(later.rows_in_a_value);
    }

    pub fn warn(&self, file_name: &str) {
        if let Some(line) = self.footer.flatten() {
            tracing::warn!(
                "{file_name}: line {line} looks like a total or a note, and is imported as a row"
            );
        }
        if let Some(line) = self.rows_in_a_value {
            tracing::warn!(
                "{file_name}: line {line}: a quoted value spans tabs and lines; if those are rows, set the option quoting to none"
            );
        }
    }
}

fn is_footer(cells: &[Option<&str>]) -> bool {
    let [Some(first), rest @ ..] = cells else {
        return false;
    };
    ["total", "totals", "grand total", "sum"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(first.trim_matches([' ', ':'])))
        || first.contains(' ') && rest.len() > 1 && rest.iter().all(Option::is_none)
}
