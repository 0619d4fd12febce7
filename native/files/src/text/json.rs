//! JSON objects, one after another or in an array.

use std::io::Read;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, JsonValue, Peek};
use tarn_runtime::{Error, Result};

use super::decode::{NOT_UTF8, unreadable};
use super::value::{Chunk, Nested, Value};
use super::{CHUNK_BYTES, MAX_CHUNK_VALUES, MAX_COLUMNS, MAX_ROW_BYTES};

/// As deep as a table's types nest.
const MAX_DEPTH: usize = 24;

pub fn begins(start: &[u8]) -> bool {
    let start = start.trim_ascii_start();
    start.strip_prefix(b"[").unwrap_or(start).trim_ascii_start().starts_with(b"{")
}

/// A whole text as one value, as in a cell of CSV.
pub fn value_of(text: &str) -> Option<Value<'_>> {
    let mut parser = Parser::new(text);
    let value = parser.next().ok()?;
    parser.json.finish().ok().map(|()| value)
}

enum Fault {
    /// The text ends inside the value.
    Cut,
    At(usize, String),
}

impl From<JiterError> for Fault {
    fn from(error: JiterError) -> Self {
        use JsonErrorType::*;
        match error.error_type {
            JiterErrorType::JsonError(
                EofWhileParsingList | EofWhileParsingObject | EofWhileParsingString | EofWhileParsingValue,
            ) => Self::Cut,
            other => Self::At(error.index, format!("not JSON: {other}")),
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    json: Jiter<'a>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        // Python writes NaN and Infinity.
        Self { text, json: Jiter::new(text.as_bytes()).with_allow_inf_nan() }
    }

    fn next(&mut self) -> Result<Value<'a>, Fault> {
        let peek = self.json.peek()?;
        self.value(peek, 0)
    }

    fn value(&mut self, peek: Peek, depth: usize) -> Result<Value<'a>, Fault> {
        let start = self.json.current_index();
        if depth > MAX_DEPTH {
            return Err(Fault::At(start, format!("values nest over {MAX_DEPTH} deep")));
        }
        Ok(match peek {
            Peek::Array => {
                let (mut items, mut next) = (Vec::new(), self.json.known_array()?);
                while let Some(peek) = next {
                    items.push(self.value(peek, depth + 1)?);
                    next = self.json.array_step()?;
                }
                Value::List(Box::new(Nested { json: self.since(start), items }))
            }
            Peek::Object => {
                let (mut items, mut next) = (Vec::new(), self.json.known_object()?.map(str::to_owned));
                while let Some(name) = next {
                    if items.len() == MAX_COLUMNS {
                        return Err(Fault::At(start, format!("an object has over {MAX_COLUMNS} names")));
                    } else if items.iter().any(|(earlier, _)| *earlier == name) {
                        return Err(Fault::At(
                            self.json.current_index(),
                            format!("the name {name:?} is given twice"),
                        ));
                    }
                    let peek = self.json.peek()?;
                    items.push((name, self.value(peek, depth + 1)?));
                    next = self.json.next_key()?.map(str::to_owned);
                }
                Value::Object(Box::new(Nested { json: self.since(start), items }))
            }
            _ if peek.is_num() => {
                self.json.known_number_bytes(peek)?;
                Value::Literal(self.since(start))
            }
            _ => match self.json.known_value(peek)? {
                JsonValue::Null => Value::Null,
                JsonValue::Str(text) => Value::String(text),
                _ => Value::Literal(self.since(start)),
            },
        })
    }

    fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.json.current_index()).unwrap_or_default()
    }
}

/// Where the next byte is.
#[derive(Clone, Copy)]
struct Position {
    line: u64,
    character: usize,
}

impl Position {
    fn after(self, text: &str) -> Self {
        match text.rsplit_once('\n') {
            Some((above, last)) => Self {
                line: self.line + 1 + above.matches('\n').count() as u64,
                character: last.chars().count() + 1,
            },
            None => Self { character: self.character + text.chars().count(), ..self },
        }
    }

    fn fault(self, problem: &str) -> Error {
        Error::invalid(format_args!("line {}, character {}: {problem}", self.line, self.character))
    }
}

struct Rows<'a> {
    names: &'a mut Vec<String>,
    position: Position,
    is_in_array: bool,
    max_rows: usize,
}

pub fn parse(
    mut input: impl Read,
    names: &mut Vec<String>,
    max_rows: usize,
    take: &mut dyn FnMut(&Chunk) -> Result<()>,
) -> Result<()> {
    let mut rows = Rows { names, position: Position { line: 1, character: 1 }, is_in_array: false, max_rows };
    let mut buffer = Vec::new();
    loop {
        // Doubling keeps the cost of parsing a long row again and again in proportion.
        let wanted = buffer.len().max(CHUNK_BYTES);
        let has_ended =
            input.by_ref().take(wanted as u64).read_to_end(&mut buffer).map_err(unreadable)? < wanted;
        let (valid, is_garbled) = match str::from_utf8(&buffer) {
            Ok(text) => (text, false),
            Err(error) => (
                buffer.utf8_chunks().next().map_or("", |chunk| chunk.valid()),
                has_ended || error.error_len().is_some(),
            ),
        };
        let mut rest = valid;
        while let Some(chunk) = rows.read(&mut rest)? {
            take(&chunk)?;
        }
        if is_garbled {
            return Err(rows.position.after(rest).fault(NOT_UTF8));
        } else if has_ended && (rows.is_in_array || !rest.is_empty()) {
            return Err(rows.position.fault("the file ends before what begins here does"));
        } else if has_ended {
            return Ok(());
        } else if rest.len() > MAX_ROW_BYTES {
            return Err(rows.position.fault("the row takes over 1 GiB"));
        }
        buffer.drain(..valid.len() - rest.len());
    }
}

impl Rows<'_> {
    /// Takes whole rows from the front of `rest`. `None` if it has none.
    fn read<'a>(&mut self, rest: &mut &'a str) -> Result<Option<Chunk<'a>>> {
        let mut chunk = Chunk { lines: Vec::new(), columns: vec![Vec::new(); self.names.len()] };
        while chunk.lines.len() < self.max_rows && chunk.lines.len() * self.names.len() < MAX_CHUNK_VALUES {
            match rest.as_bytes().first() {
                None => break,
                Some(b'{') => {
                    let object = match Parser::new(rest).next() {
                        Ok(Value::Object(object)) => object,
                        Err(Fault::At(index, problem)) => {
                            return Err(self.fault_in_row(rest, index, &problem));
                        }
                        _ => break,
                    };
                    let length = object.json.len();
                    self.add(&mut chunk, object.items)?;
                    self.advance(rest, length);
                    continue;
                }
                Some(b'[') if !self.is_in_array => self.is_in_array = true,
                Some(b']') if self.is_in_array => self.is_in_array = false,
                Some(b',' | b' ' | b'\t' | b'\r' | b'\n') => {}
                Some(_) => return Err(self.position.fault("a row is a JSON object")),
            }
            self.advance(rest, 1);
        }
        Ok((!chunk.lines.is_empty()).then_some(chunk))
    }

    fn add<'a>(&mut self, chunk: &mut Chunk<'a>, entries: Vec<(String, Value<'a>)>) -> Result<()> {
        let row = chunk.lines.len();
        for (at, (name, value)) in entries.into_iter().enumerate() {
            let known = if self.names.get(at) == Some(&name) {
                Some(at)
            } else {
                self.names.iter().position(|known| *known == name)
            };
            if known.is_none() {
                if self.names.len() == MAX_COLUMNS {
                    return Err(self.position.fault(&format!("the rows have over {MAX_COLUMNS} names")));
                }
                self.names.push(name);
                chunk.columns.push(vec![Value::Absent; row]);
            }
            chunk.columns[known.unwrap_or(self.names.len() - 1)].push(value);
        }
        chunk.lines.push(self.position.line);
        chunk.columns.iter_mut().for_each(|values| values.resize_with(row + 1, || Value::Absent));
        Ok(())
    }

    fn advance(&mut self, rest: &mut &str, length: usize) {
        let (passed, left) = rest.split_at(length);
        (self.position, *rest) = (self.position.after(passed), left);
    }

    fn fault_in_row(&self, rest: &str, index: usize, problem: &str) -> Error {
        let at = self.position.after(&rest[..rest.floor_char_boundary(index)]);
        if at.line == self.position.line {
            return at.fault(problem);
        }
        at.fault(&format!("{problem}, in the row that begins on line {}", self.position.line))
    }
}
