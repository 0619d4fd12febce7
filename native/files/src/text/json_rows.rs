//! Cuts JSON into rows: objects, one after another or in an array. The text may come in pieces of any size.

use std::collections::HashMap;

use memchr::{memchr_iter, memchr3, memrchr};
use tarn_runtime::{Error, Result};

use super::blocks::{Block, Cutter};
use super::decode::NOT_UTF8;
use super::json::{self, Fault, Pattern};
use super::value::{Cells, Chunk, Object, Value};
use super::{CHUNK_BYTES, KEEP_NAMES_AS_DATA, MAX_CHUNK_ROWS, MAX_COLUMNS, MAX_ROW_BYTES};

/// So many rows are parsed in full before the pattern is taken from another.
const MISSES_PER_PATTERN: usize = 16;
const GARBLED: &str = "the text is not UTF-8";
/// Files that were joined end to end have a byte order mark before each part.
const BETWEEN_ROWS: [char; 6] = [',', ' ', '\t', '\r', '\n', '\u{feff}'];

pub fn begins(start: &[u8]) -> bool {
    let start = start.trim_ascii_start();
    start
        .strip_prefix(b"[")
        .unwrap_or(start)
        .trim_ascii_start()
        .starts_with(b"{")
}

/// As a person counts, from 1.
#[derive(Clone, Copy)]
pub struct Position {
    pub line: u64,
    pub character: usize,
}

impl Position {
    fn after(self, text: &[u8]) -> Self {
        let characters = |text: &[u8]| match text.is_ascii() {
            true => text.len(),
            false => text.iter().filter(|byte| **byte & 0xc0 != 0x80).count(),
        };
        if text == b"\n" {
            return Self {
                line: self.line + 1,
                character: 1,
            };
        }
        match memrchr(b'\n', text) {
            Some(last) => Self {
                line: self.line + 1 + memchr_iter(b'\n', &text[..last]).count() as u64,
                character: characters(&text[last..]),
            },
            None => Self {
                character: self.character + characters(text),
                ..self
            },
        }
    }

    fn fault(self, problem: impl Into<String>) -> RowFault {
        RowFault {
            position: self,
            problem: problem.into(),
        }
    }
}

pub struct RowFault {
    pub position: Position,
    pub problem: String,
}

/// As an import words it, which has an option for other encodings.
impl From<RowFault> for Error {
    fn from(RowFault { position, problem }: RowFault) -> Self {
        let problem = if problem == GARBLED {
            NOT_UTF8
        } else {
            &problem
        };
        Error::invalid(format_args!(
            "line {}, character {}: {problem}",
            position.line, position.character
        ))
    }
}

/// A place between two rows.
#[derive(Clone, Copy)]
pub struct Place {
    offset: usize,
    position: Position,
    is_in_array: bool,
}

impl Default for Place {
    fn default() -> Self {
        Self {
            offset: 0,
            position: Position {
                line: 1,
                character: 1,
            },
            is_in_array: false,
        }
    }
}

/// The text that has arrived, and how far it has been read.
#[derive(Default)]
pub struct JsonText {
    bytes: Vec<u8>,
    place: Place,
    /// How many of the bytes were there when it was last worth parsing them.
    parsed_bytes: usize,
    /// A row is parsed from its start each time, so a long one waits until it may be whole or has doubled.
    is_waiting: bool,
    has_ended: bool,
}

impl JsonText {
    /// Call it once [`Self::rows`] has no further row.
    pub fn push(&mut self, piece: &[u8]) {
        let read_bytes = std::mem::take(&mut self.place.offset);
        self.bytes.drain(..read_bytes);
        self.parsed_bytes = self.parsed_bytes.saturating_sub(read_bytes);
        let is_in_long_row = self.parsed_bytes > CHUNK_BYTES;
        self.bytes.extend_from_slice(piece);
        self.is_waiting =
            is_in_long_row && self.bytes.len() < 2 * self.parsed_bytes && !may_end_row(piece);
        if !self.is_waiting {
            self.parsed_bytes = self.bytes.len();
        }
    }

    pub fn end(&mut self) {
        self.has_ended = true;
        self.is_waiting = false;
    }

    /// Reads on from the last place that was given to [`Self::go_to`].
    pub fn rows(&self) -> Rows<'_> {
        let unread = if self.is_waiting {
            &[]
        } else {
            &self.bytes[self.place.offset..]
        };
        Rows::new(unread, self.place, self.has_ended)
    }

    pub fn go_to(&mut self, place: Place) {
        self.place = place;
    }
}

/// Inside a row, a brace is nearly always followed by a comma or another bracket.
fn may_end_row(piece: &[u8]) -> bool {
    let ends_row =
        |pair: &[u8]| pair[0] == b'}' && (pair[1].is_ascii_whitespace() || pair[1] == b'{');
    piece.ends_with(b"}") || piece.windows(2).any(ends_row)
}

pub struct Rows<'a> {
    rest: &'a str,
    place: Place,
    /// Whether bytes that are not UTF-8 follow `rest`.
    is_garbled: bool,
    has_ended: bool,
    /// Whether another block follows.
    may_end_in_array: bool,
}

impl<'a> Rows<'a> {
    fn new(unread: &'a [u8], place: Place, has_ended: bool) -> Self {
        let (rest, is_garbled) = match str::from_utf8(unread) {
            Ok(text) => (text, false),
            Err(error) => (
                unread
                    .utf8_chunks()
                    .next()
                    .map_or("", |chunk| chunk.valid()),
                has_ended || error.error_len().is_some(),
            ),
        };
        Self {
            rest,
            place,
            is_garbled,
            has_ended,
            may_end_in_array: false,
        }
    }

    pub fn place(&self) -> Place {
        self.place
    }

    /// The next row and where it begins. `None` if no further one has arrived whole.
    pub fn next_row(&mut self) -> Result<Option<(Position, Object<'a>)>, RowFault> {
        if self.find_row()? {
            let start = self.place.position;
            match json::leading_object(self.rest) {
                Ok(object) => {
                    self.advance(object.json.len());
                    return Ok(Some((start, object)));
                }
                Err(Fault::At(index, problem)) => return Err(self.fault_in_row(index, problem)),
                Err(Fault::Cut) => {}
            }
        }
        let position = self.place.position;
        if self.is_garbled {
            Err(position.after(self.rest.as_bytes()).fault(GARBLED))
        } else if self.rest.len() > MAX_ROW_BYTES {
            Err(position.fault("the row takes over 1 GiB"))
        } else if self.has_ended
            && (self.place.is_in_array && !self.may_end_in_array || !self.rest.is_empty())
        {
            Err(position.fault("the file ends before what begins here does"))
        } else {
            Ok(None)
        }
    }

    /// Passes over what lies between rows, and says whether another begins.
    fn find_row(&mut self) -> Result<bool, RowFault> {
        while let Some(next) = self.rest.chars().next() {
            match next {
                '{' => return Ok(true),
                '[' if !self.place.is_in_array => self.place.is_in_array = true,
                ']' if self.place.is_in_array => self.place.is_in_array = false,
                _ if BETWEEN_ROWS.contains(&next) => {}
                _ => return Err(self.place.position.fault("a row is a JSON object")),
            }
            self.advance(next.len_utf8());
        }
        Ok(false)
    }

    fn advance(&mut self, length: usize) {
        let (passed, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.place.offset += length;
        self.place.position = self.place.position.after(passed.as_bytes());
    }

    fn fault_in_row(&self, index: usize, problem: String) -> RowFault {
        let start = self.place.position;
        let at = start.after(&self.rest.as_bytes()[..self.rest.floor_char_boundary(index)]);
        if at.line == start.line {
            return at.fault(problem);
        }
        at.fault(format!(
            "{problem}, in the row that begins on line {}",
            start.line
        ))
    }
}

/// A block's rows, by column. The names are in the order in which they first occur.
pub fn parse(block: &Block<Place>) -> Result<Chunk<'_>> {
    let mut rows = Rows::new(&block.bytes, block.start, true);
    rows.may_end_in_array = !block.is_last;
    let (mut chunk, mut positions) = (Chunk::default(), HashMap::new());
    // With the column of each of its values.
    let mut usual: Option<(Pattern, Vec<usize>)> = None;
    let (mut values, mut misses) = (Vec::new(), 0);
    loop {
        if let Some((pattern, columns)) = &usual
            && rows.find_row()?
            && let Some(length) = pattern.read(rows.rest, &mut values)
        {
            add_row(&mut chunk, rows.place.position.line, columns, &mut values);
            rows.advance(length);
            continue;
        }
        let Some((start, object)) = rows.next_row()? else {
            return Ok(chunk);
        };
        let mut columns = Vec::with_capacity(object.items.len());
        values.clear();
        for (name, value) in object.items {
            let next = columns.last().map_or(0, |last| last + 1);
            let at = match chunk.columns.get(next) {
                Some(cells) if cells.name == name => next,
                _ => *positions.entry(name.clone()).or_insert(chunk.columns.len()),
            };
            if at == MAX_COLUMNS {
                return Err(start.fault(too_many_names()).into());
            } else if at == chunk.columns.len() {
                // The names of the first row are likely those of all.
                let likely_rows = if chunk.lines.is_empty() {
                    MAX_CHUNK_ROWS.min(block.bytes.len() / object.json.len())
                } else {
                    0
                };
                chunk.columns.push(Cells {
                    name,
                    rows: Vec::with_capacity(likely_rows),
                    values: Vec::with_capacity(likely_rows),
                });
            }
            columns.push(at);
            values.push(value);
        }
        add_row(&mut chunk, start.line, &columns, &mut values);
        if misses % MISSES_PER_PATTERN == 0 && object.json.len() < CHUNK_BYTES {
            usual = Pattern::of(object.json).map(|pattern| (pattern, columns));
        }
        misses += 1;
    }
}

fn add_row<'a>(chunk: &mut Chunk<'a>, line: u64, columns: &[usize], values: &mut Vec<Value<'a>>) {
    for (at, value) in columns.iter().zip(values.drain(..)) {
        chunk.columns[*at].rows.push(chunk.lines.len() as u32);
        chunk.columns[*at].values.push(value);
    }
    chunk.lines.push(line);
}

pub fn too_many_names() -> String {
    format!("the rows have over {MAX_COLUMNS} names; {KEEP_NAMES_AS_DATA}")
}

/// Follows brackets and strings.
#[derive(Default)]
pub struct RowCutter {
    /// Of the current block.
    start: Place,
    at: usize,
    depth: usize,
    is_in_string: bool,
    is_in_array: bool,
}

impl Cutter for RowCutter {
    type Start = Place;

    /// It also ends a row at a plain fault, which would otherwise make one row of the rest of the file.
    fn next_end(&mut self, block: &[u8]) -> Option<usize> {
        loop {
            let rest = block.get(self.at..)?;
            let skipped = match self.is_in_string {
                true => find_in_string(rest),
                false => rest
                    .iter()
                    .position(|byte| matches!(byte, b'"' | b'{' | b'}' | b'[' | b']')),
            };
            self.at += skipped.unwrap_or(rest.len());
            let (before, byte) = (&block[..self.at], *block.get(self.at)?);
            self.at += 1;
            let follows_value =
                || !matches!(before.trim_ascii_end().last(), Some(b':' | b',' | b'['));
            match (self.is_in_string, byte, self.depth) {
                (true, b'\\', _) => self.at += 1,
                (false, b'[' | b']', 0) => self.is_in_array = byte == b'[',
                (true, b'\n', _) | (false, b'"' | b'}', 0) => return Some(self.at),
                (_, b'"', _) => self.is_in_string = !self.is_in_string,
                (_, b'{', 1..) if follows_value() => return Some(self.at),
                (_, b'{' | b'[', _) => self.depth += 1,
                _ => {
                    self.depth -= 1;
                    if self.depth == 0 {
                        return Some(self.at);
                    }
                }
            }
        }
    }

    fn cut(&mut self, block: &[u8]) -> Place {
        let next = Place {
            offset: 0,
            position: self.start.position.after(block),
            is_in_array: self.is_in_array,
        };
        self.at = 0;
        std::mem::replace(&mut self.start, next)
    }
}

/// The next quote, backslash or line feed. Most strings end within two words, sooner than a search is set up.
fn find_in_string(text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    for (at, word) in text.as_chunks().0.iter().take(3).enumerate() {
        // The high bit of the first such byte, and perhaps of later bytes.
        let marks = |byte: u8| {
            let zero_there = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
            zero_there.wrapping_sub(ONES) & !zero_there & (ONES << 7)
        };
        let found = marks(b'"') | marks(b'\\') | marks(b'\n');
        if found != 0 {
            return Some(8 * at + found.trailing_zeros() as usize / 8);
        }
    }
    memchr3(b'"', b'\\', b'\n', text)
}
