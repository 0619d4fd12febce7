//! Cuts CSV into records. The parser accepts anything, so this also watches for the broken quotes with which it
//! would join rows in silence.

use std::io::BufRead;

use csv_core::ReadFieldResult;
use tarn_runtime::{Error, Result};

use super::decode::{NOT_UTF8, unreadable};
use super::dialect::Dialect;
use super::value::{Chunk, Value};
use super::{CHUNK_BYTES, MAX_COLUMNS, MAX_ROW_BYTES};
use crate::{FileOptions, Quoting};

pub struct Reader<R> {
    input: R,
    parser: csv_core::Reader,
    delimiter: u8,
    quoting: Quoting,
    /// The line of the next byte.
    line: u64,
    last_byte: u8,
    piece: Box<[u8]>,
}

/// Records, one after another.
#[derive(Default)]
pub struct Records {
    text: Vec<u8>,
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy)]
pub struct Field {
    start: usize,
    end: usize,
    pub is_quoted: bool,
}

impl Records {
    pub fn bytes(&self, field: Field) -> &[u8] {
        &self.text[field.start..field.end]
    }
}

impl<R: BufRead> Reader<R> {
    pub fn new(input: R, delimiter: u8, skip_lines: u64, options: &FileOptions) -> Result<Self> {
        let (mut builder, quoting) = (
            csv_core::ReaderBuilder::new(),
            options.quoting.unwrap_or_default(),
        );
        let escape = (quoting == Quoting::Backslash).then_some(b'\\');
        let parser = builder
            .delimiter(delimiter)
            .quoting(quoting != Quoting::None)
            .escape(escape)
            .build();
        let mut reader = Self {
            input,
            parser,
            delimiter,
            quoting,
            line: 1,
            last_byte: 0,
            piece: vec![0; 16 << 10].into(),
        };
        while reader.line <= skip_lines && reader.skip(|_| true)? {}
        Ok(reader)
    }

    /// Adds a record, and gives the line on which it begins. `None` at the end.
    pub fn read(&mut self, records: &mut Records) -> Result<Option<u64>> {
        while self.skip(|byte| byte == b'\n' || byte == b'\r')? {}
        if self.input.fill_buf().map_err(unreadable)?.is_empty() {
            return Ok(None);
        }
        let (line, first) = (self.line, records.fields.len());
        loop {
            let column = records.fields.len() - first + 1;
            if column > MAX_COLUMNS {
                return Err(Error::invalid(format_args!(
                    "line {line} has over {MAX_COLUMNS} values"
                )));
            }
            if self.read_field(records, column)? {
                return Ok(Some(line));
            }
        }
    }

    /// Whether it was the record's last.
    fn read_field(&mut self, records: &mut Records, column: usize) -> Result<bool> {
        let (line, start, delimiter) = (self.line, records.text.len(), self.delimiter);
        let fault = |problem| {
            Err(Error::invalid(format_args!(
                "line {line}, column {column}: {problem}"
            )))
        };
        while delimiter != b' '
            && records.text.len() < MAX_ROW_BYTES
            && self.skip(|byte| byte == b' ')?
        {
            records.text.push(b' ');
        }
        let next = self.input.fill_buf().map_err(unreadable)?.first().copied();
        let is_quoted = next == Some(b'"') && self.quoting != Quoting::None;
        if is_quoted {
            records.text.truncate(start);
        } else if column == 1 && matches!(next, None | Some(b'\n' | b'\r')) {
            // A line of spaces, which the parser would pass over on its way to the next.
            records.fields.push(Field {
                start,
                end: start,
                is_quoted,
            });
            return Ok(true);
        }
        let mut quotes = Quotes {
            has_escapes: self.quoting == Quoting::Backslash,
            ..Default::default()
        };
        let is_last = loop {
            let input = self.input.fill_buf().map_err(unreadable)?;
            let (outcome, taken, given) = self.parser.read_field(input, &mut self.piece);
            records.text.extend_from_slice(&self.piece[..given]);
            let raw = &input[..taken];
            if is_quoted {
                raw.iter().for_each(|byte| quotes.see(*byte, delimiter));
            }
            for byte in if is_quoted {
                raw
            } else {
                &raw[taken.saturating_sub(1)..]
            } {
                count_line(&mut self.line, &mut self.last_byte, *byte);
            }
            self.input.consume(taken);
            match outcome {
                ReadFieldResult::Field { record_end } => break record_end,
                ReadFieldResult::End => break true,
                _ if records.text.len() > MAX_ROW_BYTES => {
                    return fault("the row takes over 1 GiB; is a quote not closed?");
                }
                _ => {}
            }
        };
        if quotes.is_open {
            return fault(
                "a quote is not closed; if quotes are plain text here, set the option quoting to none",
            );
        } else if quotes.has_stray_text {
            return fault(
                "text follows the closing quote; unless the file doubles quotes in values, set the option quoting to backslash or none",
            );
        }
        records
            .text
            .truncate(records.text.len() - quotes.spaces_after);
        records.fields.push(Field {
            start,
            end: records.text.len(),
            is_quoted,
        });
        Ok(is_last)
    }

    /// Passes over the next byte if it is such a one.
    fn skip(&mut self, is_such: impl Fn(u8) -> bool) -> Result<bool> {
        let next = self
            .input
            .fill_buf()
            .map_err(unreadable)?
            .first()
            .copied()
            .filter(|byte| is_such(*byte));
        let Some(byte) = next else { return Ok(false) };
        count_line(&mut self.line, &mut self.last_byte, byte);
        self.input.consume(1);
        Ok(true)
    }
}

fn count_line(line: &mut u64, last_byte: &mut u8, byte: u8) {
    *line += u64::from(byte == b'\r' || byte == b'\n' && *last_byte != b'\r');
    *last_byte = byte;
}

/// Follows the bytes of a quoted field.
#[derive(Default)]
struct Quotes {
    has_escapes: bool,
    is_escaped: bool,
    is_open: bool,
    spaces_after: usize,
    has_stray_text: bool,
}

impl Quotes {
    fn see(&mut self, byte: u8, delimiter: u8) {
        match byte {
            _ if self.has_stray_text || std::mem::take(&mut self.is_escaped) => {}
            b'\\' if self.has_escapes && self.is_open => self.is_escaped = true,
            b'"' if self.spaces_after == 0 => self.is_open = !self.is_open,
            _ if self.is_open || [delimiter, b'\n', b'\r'].contains(&byte) => {}
            b' ' => self.spaces_after += 1,
            _ => self.has_stray_text = true,
        }
    }
}

pub fn parse(
    text: impl BufRead,
    dialect: &Dialect,
    max_rows: usize,
    options: &FileOptions,
    take: &mut dyn FnMut(&Chunk) -> Result<()>,
) -> Result<()> {
    let (mut reader, mut records) = (
        Reader::new(text, dialect.delimiter, dialect.skip_lines, options)?,
        Records::default(),
    );
    if dialect.has_header {
        reader.read(&mut records)?;
    }
    loop {
        records.text.clear();
        records.fields.clear();
        let mut rows = Vec::new();
        while records.text.len() + records.fields.len() < CHUNK_BYTES && rows.len() < max_rows {
            let first = records.fields.len();
            let Some(line) = reader.read(&mut records)? else {
                break;
            };
            rows.push((line, first..records.fields.len()));
        }
        if rows.is_empty() {
            return Ok(());
        }
        let mut chunk = Chunk {
            lines: Vec::new(),
            columns: vec![Vec::with_capacity(rows.len()); dialect.names.len()],
        };
        for (line, fields) in rows {
            add_row(
                &mut chunk,
                line,
                &records,
                &records.fields[fields],
                dialect,
                options,
            )?;
        }
        take(&chunk)?;
    }
}

fn add_row<'a>(
    chunk: &mut Chunk<'a>,
    line: u64,
    records: &'a Records,
    fields: &[Field],
    dialect: &Dialect,
    options: &FileOptions,
) -> Result<()> {
    let (width, trimmed) = (dialect.names.len(), |field: &Field| {
        records.bytes(*field).trim_ascii()
    });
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
    for (at, values) in chunk.columns.iter_mut().enumerate() {
        let Some(field) = fields.get(at) else {
            values.push(Value::Null);
            continue;
        };
        let bytes = if dialect.is_padded && !field.is_quoted {
            trimmed(field)
        } else {
            records.bytes(*field)
        };
        let text = str::from_utf8(bytes);
        let text = text.map_err(|_| {
            Error::invalid(format_args!(
                "line {line}, column {:?}: {NOT_UTF8}",
                dialect.names[at]
            ))
        })?;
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
