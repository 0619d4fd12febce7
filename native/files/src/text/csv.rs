//! Makes rows of the records of CSV.

use tarn_runtime::{Error, Result};

use super::blocks::Block;
use super::csv_records::{Field, Reader, Syntax};
use super::decode::NOT_UTF8;
use super::dialect::Dialect;
use super::value::{Cells, Chunk, Value};
use crate::FileOptions;

/// A block's text, after its escapes have been taken out.
struct Records<'a> {
    bytes: &'a [u8],
    /// The same, if all of it is UTF-8.
    text: Option<&'a str>,
}

impl<'a> Records<'a> {
    fn trimmed(&self, field: &Field) -> &'a [u8] {
        self.bytes[field.range()].trim_ascii()
    }

    fn text(&self, field: &Field) -> Option<&'a str> {
        let checked = self.text.and_then(|text| text.get(field.range()));
        checked.or_else(|| str::from_utf8(&self.bytes[field.range()]).ok())
    }
}

pub fn parse<'a>(
    block: &'a mut Block<u64>,
    dialect: &'a Dialect,
    options: &FileOptions,
) -> Result<Chunk<'a>> {
    let mut reader = Reader::new(
        &mut block.bytes,
        Syntax::new(dialect.delimiter, options),
        block.start,
    );
    if block.is_first && dialect.has_header {
        reader.read(&mut Vec::new())?;
    }
    let (mut fields, mut rows, mut first) = (Vec::new(), Vec::new(), 0);
    while let Some(line) = reader.read(&mut fields)? {
        rows.push((line, first..fields.len()));
        first = fields.len();
    }
    let records = Records {
        bytes: &block.bytes,
        text: str::from_utf8(&block.bytes).ok(),
    };
    let column = |name: &'a String| Cells {
        name: name.into(),
        values: Vec::with_capacity(rows.len()),
        rows: Vec::new(),
    };
    let mut chunk = Chunk {
        lines: Vec::new(),
        columns: dialect.names.iter().map(column).collect(),
    };
    for (line, row) in rows {
        add_row(&mut chunk, line, &records, &fields[row], dialect, options)?;
    }
    for cells in &mut chunk.columns {
        cells.rows.extend(0..cells.values.len() as u32);
    }
    Ok(chunk)
}

fn add_row<'a>(
    chunk: &mut Chunk<'a>,
    line: u64,
    records: &Records<'a>,
    fields: &[Field],
    dialect: &Dialect,
    options: &FileOptions,
) -> Result<()> {
    let (width, trimmed) = (dialect.names.len(), |field: &Field| records.trimmed(field));
    let is_empty = |field: &Field| {
        trimmed(field).is_empty() && (!field.is_quoted || dialect.quotes_everything)
    };
    let is_blank = |fields: &[Field]| fields.iter().all(is_empty);
    // Files that were joined end to end repeat their header, and their byte order mark.
    let is_name = |(field, name): (&Field, &String)| {
        let marked = trimmed(field).strip_prefix("\u{feff}".as_bytes());
        let unquoted = |bytes: &'a [u8]| {
            bytes
                .strip_prefix(b"\"")
                .and_then(|rest| rest.strip_suffix(b"\""))
                .unwrap_or(bytes)
        };
        marked.map_or(trimmed(field), unquoted) == name.as_bytes()
    };
    let is_header =
        width > 1 && fields.len() == width && fields.iter().zip(&dialect.names).all(is_name);
    if is_blank(fields) || is_header {
        return Ok(());
    }
    if fields.len() < dialect.named_width() || !is_blank(fields.get(width..).unwrap_or_default()) {
        let advice = if fields.len() > width {
            format!(
                "; a value with {:?} in it needs quotes, and a title the option skip-lines",
                dialect.delimiter as char
            )
        } else {
            String::new()
        };
        let (count, expected) = (fields.len(), dialect.named_width());
        return Err(Error::invalid(format_args!(
            "line {line}: expected {expected} values, but found {count}{advice}"
        )));
    }
    chunk.lines.push(line);
    for (at, Cells { values, .. }) in chunk.columns.iter_mut().enumerate() {
        let Some(field) = fields.get(at) else {
            values.push(Value::Null);
            continue;
        };
        let text = records.text(field).ok_or_else(|| {
            Error::invalid(format_args!(
                "line {line}, column {:?}: {NOT_UTF8}",
                dialect.names[at]
            ))
        })?;
        let text = if dialect.is_padded && !field.is_quoted {
            text.trim_ascii()
        } else {
            text
        };
        let is_null = text.is_empty() && is_empty(field)
            || !field.is_quoted && options.null_text.as_deref() == Some(text);
        values.push(if is_null {
            Value::Null
        } else {
            Value::Cell(text)
        });
    }
    Ok(())
}
