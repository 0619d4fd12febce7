//! Reads a file for its columns, and for what the values of each have in common.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::RwLock;
use tarn_runtime::{Error, Result};

use super::blocks::Extent;
use super::convert::Style;
use super::dialect::Dialect;
use super::oddities::Oddities;
use super::survey::Survey;
use super::value::Chunk;
use super::{Column, ColumnKey, MAX_CHUNK_ROWS, MAX_COLUMNS, TextFile, decode, json_rows, parse};
use crate::source::Pass;
use crate::{FileOptions, Format};

/// Of one chunk, or of all so far.
#[derive(Default)]
struct Findings {
    rows: usize,
    text_bytes: usize,
    columns: Vec<ColumnFindings>,
    oddities: Oddities,
}

struct ColumnFindings {
    key: ColumnKey,
    name: String,
    survey: Survey,
    /// How many rows have it, and the line of the first.
    rows: usize,
    first_line: u64,
}

/// The columns whose further values need no look.
type SurelyText = RwLock<HashSet<ColumnKey>>;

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
        let dialect = (!is_json)
            .then(|| Dialect::sniff(&start, name, options))
            .transpose()?
            .map(Arc::new);

        let surely_text = Arc::new(SurelyText::default());
        let survey = {
            let (dialect, options, surely_text) =
                (dialect.clone(), options.clone(), surely_text.clone());
            move |chunk: &Chunk, extent| {
                Findings::of(chunk, extent, dialect.as_deref(), &options, &surely_text)
            }
        };
        let (mut all, mut positions) = (Findings::default(), HashMap::new());
        let join = |later| all.join(later, &mut positions, &surely_text);
        parse(pass, dialect.clone(), MAX_CHUNK_ROWS, options, survey, join)?;
        all.oddities.warn(name);

        let Findings {
            rows,
            text_bytes,
            columns,
            ..
        } = all;
        let columns = columns
            .into_iter()
            .enumerate()
            .map(|(position, found)| found.into_column(position, rows));
        let columns: Vec<Column> = columns
            .filter_map(Result::transpose)
            .collect::<Result<_>>()?;
        if columns.is_empty() {
            return Err(Error::invalid("it has no columns"));
        }
        Ok(Self {
            dialect,
            columns,
            rows,
            text_bytes,
        })
    }
}

impl Findings {
    fn of(
        chunk: &Chunk,
        extent: Extent,
        dialect: Option<&Dialect>,
        options: &FileOptions,
        surely_text: &SurelyText,
    ) -> Result<Self> {
        let mut columns = Vec::new();
        for (key, cells) in ColumnKey::all(chunk, dialect)
            .into_iter()
            .zip(&chunk.columns)
        {
            let lines = cells.rows.iter().map(|row| chunk.lines[*row as usize]);
            let mut survey = Survey::default();
            if !surely_text.read().contains(&key) {
                for (value, line) in cells.values.iter().zip(lines.clone()) {
                    match extent.is_first {
                        true => survey.add(value, line, options),
                        false => survey.add_later(value, line, options),
                    }
                }
            }
            let (name, first_line) = (cells.name.to_string(), lines.take(1).sum());
            columns.push(ColumnFindings {
                key,
                name,
                survey,
                rows: cells.rows.len(),
                first_line,
            });
        }
        Ok(Self {
            rows: chunk.lines.len(),
            text_bytes: extent.bytes,
            columns,
            oddities: Oddities::of(chunk, dialect, options)?,
        })
    }

    fn join(
        &mut self,
        later: Self,
        positions: &mut HashMap<ColumnKey, usize>,
        surely_text: &SurelyText,
    ) -> Result<()> {
        self.rows += later.rows;
        self.text_bytes += later.text_bytes;
        self.oddities.add(later.oddities);
        for column in later.columns {
            let at = *positions
                .entry(column.key.clone())
                .or_insert(self.columns.len());
            if let Some(known) = self.columns.get_mut(at) {
                known.rows += column.rows;
                known.survey.join(column.survey);
            } else if at == MAX_COLUMNS {
                return Err(Error::invalid(format_args!(
                    "line {}: {}",
                    column.first_line,
                    json_rows::too_many_names()
                )));
            } else {
                self.columns.push(column);
            }
            if self.columns[at].survey.is_surely_text() {
                surely_text.write().insert(self.columns[at].key.clone());
            }
        }
        Ok(())
    }
}

impl ColumnFindings {
    /// `None` for one with neither a name nor a value.
    fn into_column(self, position: usize, all_rows: usize) -> Result<Option<Column>> {
        let name = match self.survey.first_line() {
            _ if !self.name.is_empty() => self.name,
            None => return Ok(None),
            // pandas and R give their row numbers no name.
            Some(_) if position == 0 => "column_1".to_owned(),
            Some(line) => {
                return Err(Error::invalid(format_args!(
                    "line {line}: column {} has a value but no name; if the header is further down, set the option skip-lines",
                    position + 1
                )));
            }
        };
        Ok(Some(Column {
            name,
            key: self.key,
            survey: self.survey,
            style: Style::PLAIN,
            is_omitted: self.rows < all_rows,
        }))
    }
}
