//! Cuts JSON into rows: objects, one after another or in an array. The text may come in pieces of any size.

use std::io::Read;

use tarn_runtime::{Error, Result};

use super::decode::{NOT_UTF8, unreadable};
use super::json::{self, Fault};
use super::value::{Chunk, Object, Value};
use super::{CHUNK_BYTES, MAX_CHUNK_VALUES, MAX_COLUMNS, MAX_ROW_BYTES};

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
    fn after(self, text: &str) -> Self {
        match text.rsplit_once('\n') {
            Some((above, last)) => Self {
                line: self.line + 1 + above.matches('\n').count() as u64,
                character: last.chars().count() + 1,
            },
            None => Self {
                character: self.character + text.chars().count(),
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
        let (rest, is_garbled) = match str::from_utf8(unread) {
            Ok(text) => (text, false),
            Err(error) => (
                unread
                    .utf8_chunks()
                    .next()
                    .map_or("", |chunk| chunk.valid()),
                self.has_ended || error.error_len().is_some(),
            ),
        };
        Rows {
            rest,
            place: self.place,
            is_garbled,
            has_ended: self.has_ended,
        }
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
}

impl<'a> Rows<'a> {
    pub fn place(&self) -> Place {
        self.place
    }

    /// The next row and where it begins. `None` if no further one has arrived whole.
    pub fn next_row(&mut self) -> Result<Option<(Position, Object<'a>)>, RowFault> {
        while let Some(next) = self.rest.chars().next() {
            let start = self.place.position;
            match next {
                '{' => match json::leading_object(self.rest) {
                    Ok(object) => {
                        self.advance(object.json.len());
                        return Ok(Some((start, object)));
                    }
                    Err(Fault::At(index, problem)) => return Err(self.fault_in_row(index, problem)),
                    Err(Fault::Cut) => break,
                },
                '[' if !self.place.is_in_array => self.place.is_in_array = true,
                ']' if self.place.is_in_array => self.place.is_in_array = false,
                _ if BETWEEN_ROWS.contains(&next) => {}
                _ => return Err(start.fault("a row is a JSON object")),
            }
            self.advance(next.len_utf8());
        }
        let position = self.place.position;
        if self.is_garbled {
            Err(position.after(self.rest).fault(GARBLED))
        } else if self.has_ended && (self.place.is_in_array || !self.rest.is_empty()) {
            Err(position.fault("the file ends before what begins here does"))
        } else if self.rest.len() > MAX_ROW_BYTES {
            Err(position.fault("the row takes over 1 GiB"))
        } else {
            Ok(None)
        }
    }

    fn advance(&mut self, length: usize) {
        let (passed, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.place.offset += length;
        self.place.position = self.place.position.after(passed);
    }

    fn fault_in_row(&self, index: usize, problem: String) -> RowFault {
        let start = self.place.position;
        let at = start.after(&self.rest[..self.rest.floor_char_boundary(index)]);
        if at.line == start.line {
            return at.fault(problem);
        }
        at.fault(format!(
            "{problem}, in the row that begins on line {}",
            start.line
        ))
    }
}

/// Reads a whole file by column, and adds the names that it meets to `names`.
pub fn parse(
    mut input: impl Read,
    names: &mut Vec<String>,
    max_rows: usize,
    take: &mut dyn FnMut(&Chunk) -> Result<()>,
) -> Result<()> {
    let (mut text, mut piece) = (JsonText::default(), Vec::new());
    while !text.has_ended {
        piece.clear();
        input
            .by_ref()
            .take(CHUNK_BYTES as u64)
            .read_to_end(&mut piece)
            .map_err(unreadable)?;
        text.push(&piece);
        if piece.len() < CHUNK_BYTES {
            text.end();
        }
        let mut rows = text.rows();
        while let Some(chunk) = next_chunk(&mut rows, names, max_rows)? {
            take(&chunk)?;
        }
        text.go_to(rows.place());
    }
    Ok(())
}

fn next_chunk<'a>(
    rows: &mut Rows<'a>,
    names: &mut Vec<String>,
    max_rows: usize,
) -> Result<Option<Chunk<'a>>> {
    let mut chunk = Chunk {
        lines: Vec::new(),
        columns: vec![Vec::new(); names.len()],
    };
    while chunk.lines.len() < max_rows && chunk.lines.len() * names.len() < MAX_CHUNK_VALUES {
        let Some((start, object)) = rows.next_row()? else {
            break;
        };
        let row = chunk.lines.len();
        for (at, (name, value)) in object.items.into_iter().enumerate() {
            let is_in_order = names.get(at) == Some(&name);
            let known = if is_in_order {
                Some(at)
            } else {
                names.iter().position(|known| *known == name)
            };
            if known.is_none() {
                if names.len() == MAX_COLUMNS {
                    return Err(start
                        .fault(format!("the rows have over {MAX_COLUMNS} names"))
                        .into());
                }
                names.push(name);
                chunk.columns.push(vec![Value::Absent; row]);
            }
            chunk.columns[known.unwrap_or(names.len() - 1)].push(value);
        }
        chunk.lines.push(start.line);
        chunk
            .columns
            .iter_mut()
            .for_each(|values| values.resize_with(row + 1, || Value::Absent));
    }
    Ok((!chunk.lines.is_empty()).then_some(chunk))
}
