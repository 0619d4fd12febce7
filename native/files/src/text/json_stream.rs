//! JSON rows for a table, read once and as their bytes arrive. It is an import's parser and conversion, without
//! the first pass.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Fields, Schema};
use encoding_rs::{Decoder, DecoderResult, UTF_8};
use tarn_runtime::{Error, ErrorKind, Result};

use super::convert::Style;
use super::json_rows::JsonText;
use super::max_chunk_rows;
use super::nested;
use super::value::Value;

/// No UTF-8 has this byte, so the parser stops at it and names the line.
const NOT_TEXT: u8 = 0xff;

pub struct JsonStream {
    /// `None` after the end, or after bytes that are not text.
    decoder: Option<Decoder>,
    text: JsonText,
}

impl Default for JsonStream {
    fn default() -> Self {
        Self {
            decoder: Some(UTF_8.new_decoder()),
            text: JsonText::default(),
        }
    }
}

/// Rows with all of a table's columns.
pub struct JsonBatch {
    pub rows: RecordBatch,
    /// The line on which each begins.
    pub lines: Vec<u64>,
    /// For each, the columns that it gives as null. It leaves the other null columns out.
    pub null_names: Vec<Vec<String>>,
}

impl JsonStream {
    /// Takes the next bytes, which may end anywhere. Call it once [`Self::next_batch`] has no rows.
    pub fn push(&mut self, bytes: &[u8]) {
        self.decode(bytes, false);
    }

    pub fn end(&mut self) {
        self.decode(&[], true);
    }

    fn decode(&mut self, bytes: &[u8], is_last: bool) {
        let Some(decoder) = &mut self.decoder else {
            return;
        };
        let mut utf8 = vec![
            0;
            decoder
                .max_utf8_buffer_length_without_replacement(bytes.len())
                .unwrap_or(0)
        ];
        let (outcome, _, length) =
            decoder.decode_to_utf8_without_replacement(bytes, &mut utf8, is_last);
        self.text.push(&utf8[..length]);
        let is_text = outcome == DecoderResult::InputEmpty;
        if !is_text {
            self.text.push(&[NOT_TEXT]);
        }
        if is_last || !is_text {
            self.text.end();
            self.decoder = None;
        }
    }

    /// Some rows that have arrived whole, or `None` if there are none. All rows before a bad one are given first.
    /// It then fails and stays at that row, so it can be asked again with other columns.
    pub fn next_batch(&mut self, columns: &Fields) -> Result<Option<JsonBatch>> {
        let max_rows = max_chunk_rows(columns);
        let mut reader = self.text.rows();
        let (mut objects, mut lines, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        while objects.len() < max_rows {
            match reader.next_row() {
                Ok(Some((start, object))) => {
                    objects.push(Value::Object(object));
                    lines.push(start.line);
                    ends.push(reader.place());
                }
                Err(fault) if objects.is_empty() => {
                    let (at, problem) = (fault.position, fault.problem);
                    return Err(Error::invalid(format_args!(
                        "line {}: character {}: {problem}",
                        at.line, at.character
                    )));
                }
                Ok(None) | Err(_) => break,
            }
        }
        if objects.is_empty() {
            self.text.go_to(reader.place());
            return Ok(None);
        }
        let rows = first_that_fit(&objects, columns).map_err(|problem| {
            ErrorKind::SchemaMismatch.error(format_args!("line {}: {problem}", lines[0]))
        })?;
        lines.truncate(rows.num_rows());
        let null_names = nested::names_given_as_null(&objects[..lines.len()], columns);
        self.text.go_to(ends[rows.num_rows() - 1]);
        Ok(Some(JsonBatch {
            rows,
            lines,
            null_names,
        }))
    }
}

/// Halves the rows until they fit, since a misfit that is found need not be the first. Fails if the first row is one.
fn first_that_fit(objects: &[Value], columns: &Fields) -> Result<RecordBatch, String> {
    let mut objects: Vec<&Value> = objects.iter().collect();
    let style = Style {
        rounds_any_float: true,
        ..Style::PLAIN
    };
    let arrays = loop {
        match nested::build_columns(&objects, columns, style) {
            Ok(arrays) => break arrays,
            Err((_, problem)) if objects.len() == 1 => return Err(problem),
            Err(_) => objects.truncate(objects.len() / 2),
        }
    };
    let fields = columns
        .iter()
        .map(|column| Field::new(column.name(), column.data_type().clone(), true));
    let options = RecordBatchOptions::new().with_row_count(Some(objects.len()));
    RecordBatch::try_new_with_options(
        Arc::new(Schema::new(fields.collect::<Fields>())),
        arrays,
        &options,
    )
    .map_err(|error| error.to_string())
}
