//! Cuts CSV into records and fields. Broken quotes are an error, since they would join rows in silence.

use std::io::BufRead;

use memchr::{memchr_iter, memchr2, memchr3};
use tarn_runtime::{Error, Result};

use super::blocks::Cutter;
use super::decode::unreadable;
use super::{MAX_COLUMNS, MAX_ROW_BYTES};
use crate::{FileOptions, Quoting};

#[derive(Clone, Copy)]
pub struct Syntax {
    delimiter: u8,
    has_quotes: bool,
    /// Makes the next byte in quotes plain text. A quote does that only for another quote.
    escape: u8,
}

impl Syntax {
    pub fn new(delimiter: u8, options: &FileOptions) -> Self {
        let quoting = options.quoting.unwrap_or_default();
        let escape = if quoting == Quoting::Backslash {
            b'\\'
        } else {
            b'"'
        };
        Self {
            delimiter,
            has_quotes: quoting != Quoting::None,
            escape,
        }
    }

    /// Spaces before and after quotes are layout.
    fn spaces<'a>(&self, bytes: impl Iterator<Item = &'a u8>) -> usize {
        bytes
            .take_while(|byte| **byte == b' ' && self.delimiter != b' ')
            .count()
    }

    fn ends_field(&self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r'
    }
}

/// Passes over lines whatever their quotes.
pub fn skip_lines(input: &mut impl BufRead, mut lines: u64) -> Result<()> {
    let mut last_byte = 0;
    while let Some(&byte) = input.fill_buf().map_err(unreadable)?.first() {
        let ends_crlf = (last_byte, byte) == (b'\r', b'\n');
        if lines == 0 && !ends_crlf {
            break;
        }
        lines -= u64::from(!ends_crlf && matches!(byte, b'\r' | b'\n'));
        last_byte = byte;
        input.consume(1);
    }
    // A program that puts lines before a file's own leaves its byte order mark here.
    let mark = "\u{feff}".as_bytes();
    if input.fill_buf().map_err(unreadable)?.starts_with(mark) {
        input.consume(mark.len());
    }
    Ok(())
}

/// A line ends in LF, CR or both.
fn count_lines(bytes: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}

pub struct RecordCutter {
    syntax: Syntax,
    /// Of the current block.
    first_line: u64,
    at: usize,
    is_in_quotes: bool,
}

impl RecordCutter {
    pub fn new(syntax: Syntax, first_line: u64) -> Self {
        Self {
            syntax,
            first_line,
            at: 0,
            is_in_quotes: false,
        }
    }
}

impl Cutter for RecordCutter {
    /// The block's first line.
    type Start = u64;

    fn next_end(&mut self, block: &[u8]) -> Option<usize> {
        loop {
            let rest = &block[self.at..];
            let skipped = match self.is_in_quotes {
                true => memchr2(b'"', self.syntax.escape, rest),
                false => memchr3(b'"', b'\n', b'\r', rest),
            };
            self.at += skipped.unwrap_or(rest.len());
            let (before, &[byte, next, ..]) = block.split_at(self.at) else {
                return None;
            };
            self.at += 1;
            match (self.is_in_quotes, byte, next) {
                (true, b'"', b'"') | (true, b'\\', _) => self.at += 1,
                (true, ..) => self.is_in_quotes = false,
                (false, b'"', _) => {
                    let last = before
                        .iter()
                        .rev()
                        .nth(self.syntax.spaces(before.iter().rev()));
                    self.is_in_quotes = self.syntax.has_quotes
                        && last.is_none_or(|last| self.syntax.ends_field(*last));
                }
                (false, b'\r', b'\n') => {}
                (false, ..) => return Some(self.at),
            }
        }
    }

    fn cut(&mut self, block: &[u8]) -> u64 {
        let first_line = self.first_line;
        *self = Self::new(self.syntax, first_line + count_lines(block));
        first_line
    }
}

/// A place in the reader's text.
#[derive(Clone, Copy)]
pub struct Field {
    start: u32,
    end: u32,
    pub is_quoted: bool,
}

impl Field {
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// It takes the escapes out of quoted values where they lie, so no value is copied.
pub struct Reader<'a> {
    pub text: &'a mut [u8],
    syntax: Syntax,
    at: usize,
    /// That of the next byte.
    line: u64,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a mut [u8], syntax: Syntax, first_line: u64) -> Self {
        Self {
            text,
            syntax,
            at: 0,
            line: first_line,
        }
    }

    /// Adds a record's fields, and gives the line on which it begins. `None` at the end.
    pub fn read(&mut self, fields: &mut Vec<Field>) -> Result<Option<u64>> {
        while let Some(&byte @ (b'\n' | b'\r')) = self.text.get(self.at) {
            self.at += 1;
            self.line += u64::from(byte == b'\n' || self.text.get(self.at) != Some(&b'\n'));
        }
        if self.at == self.text.len() {
            return Ok(None);
        }
        let (line, start) = (self.line, self.at);
        for column in 1..=MAX_COLUMNS {
            let field_line = self.line;
            let field = match self.read_field() {
                _ if self.at - start > MAX_ROW_BYTES => {
                    Err("the row takes over 1 GiB; is a quote not closed?")
                }
                field => field,
            };
            let fault = |problem| {
                Error::invalid(format_args!(
                    "line {field_line}, column {column}: {problem}"
                ))
            };
            fields.push(field.map_err(fault)?);
            if self.text.get(self.at) != Some(&self.syntax.delimiter) {
                return Ok(Some(line));
            }
            self.at += 1;
        }
        Err(Error::invalid(format_args!(
            "line {line} has over {MAX_COLUMNS} values"
        )))
    }

    fn read_field(&mut self) -> Result<Field, &'static str> {
        let (start, rest) = (self.at, &self.text[self.at..]);
        let spaces = self.syntax.spaces(rest.iter());
        if self.syntax.has_quotes && rest.get(spaces) == Some(&b'"') {
            self.at += spaces + 1;
            return self.read_quoted();
        }
        self.at += memchr3(self.syntax.delimiter, b'\n', b'\r', rest).unwrap_or(rest.len());
        Ok(Field {
            start: start as u32,
            end: self.at as u32,
            is_quoted: false,
        })
    }

    fn read_quoted(&mut self) -> Result<Field, &'static str> {
        let (start, mut end) = (self.at, self.at);
        // Where the text begins that has not been moved up to `end` yet.
        let mut unmoved = start;
        loop {
            let rest = &self.text[self.at..];
            let Some(skipped) = memchr2(b'"', self.syntax.escape, rest) else {
                self.at = self.text.len();
                return Err(
                    "a quote is not closed; if quotes are plain text here, set the option quoting to none",
                );
            };
            let mark = self.at + skipped;
            let piece = &self.text[unmoved..mark];
            if memchr2(b'\n', b'\r', piece).is_some() {
                self.line += count_lines(piece);
            }
            let is_closing = self.text[mark] == b'"' && self.text.get(mark + 1) != Some(&b'"');
            if end < unmoved {
                self.text.copy_within(unmoved..mark, end);
            }
            end += mark - unmoved;
            if is_closing {
                // What is left over must not be half a character.
                self.text[end..mark].fill(b' ');
                self.at = mark + 1;
                break;
            }
            (unmoved, self.at) = (mark + 1, self.text.len().min(mark + 2));
        }
        self.at += self.syntax.spaces(self.text[self.at..].iter());
        if self
            .text
            .get(self.at)
            .is_some_and(|next| !self.syntax.ends_field(*next))
        {
            return Err(
                "text follows the closing quote; unless the file doubles quotes in values, set the option quoting to backslash or none",
            );
        }
        Ok(Field {
            start: start as u32,
            end: end as u32,
            is_quoted: true,
        })
    }
}
