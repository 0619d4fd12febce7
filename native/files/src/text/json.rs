//! Parses JSON values, and keeps numbers as they are written.

use std::borrow::Cow;
use std::collections::BTreeSet;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, JsonValue, Peek};

use super::value::{List, Members, Object, Value};

/// As deep as a table's types nest.
const MAX_DEPTH: usize = 24;
/// Among so few names, a repeat is found faster without a set.
const FEW_NAMES: usize = 32;

/// A list with more items is long. No vector is.
const PIECE_ITEMS: usize = 1 << 16;

impl<'a> List<'a> {
    pub fn is_long(&self) -> bool {
        self.length > PIECE_ITEMS
    }

    /// Shows `visit` all the items, a bounded number at a time, until it fails.
    pub fn for_each_piece<E>(
        &self,
        mut visit: impl FnMut(&[Value<'a>]) -> Result<(), E>,
    ) -> Result<(), E> {
        if !self.is_long() {
            return visit(&self.items);
        }
        // The text has been parsed once, and so has no fault.
        let (mut parser, mut piece) = (Parser::new(self.json), Vec::new());
        let mut next = parser.json.known_array().ok().flatten();
        while let Some(peek) = next {
            piece.extend(parser.value(peek, 0).ok());
            next = parser.json.array_step().ok().flatten();
            if next.is_none() || piece.len() == PIECE_ITEMS {
                visit(&piece)?;
                piece.clear();
            }
        }
        Ok(())
    }
}

/// A whole text as one value, as in a cell of CSV.
pub fn value_of(text: &str) -> Option<Value<'_>> {
    let mut parser = Parser::new(text);
    let value = parser.next(0).ok()?;
    parser.json.finish().ok().map(|()| value)
}

/// The row with which a text begins.
pub fn leading_object(text: &str) -> Result<Object<'_>, Fault> {
    Parser::new(text).object(0)
}

/// The text of a row but for its values. Most rows of a file have the same, and comparing it is much quicker than
/// parsing their names.
pub struct Pattern<'a> {
    /// Such as `{"id":` and `,"title":`.
    before_values: Vec<&'a str>,
    end: &'a str,
}

impl<'a> Pattern<'a> {
    /// `row` has been parsed, and so has no fault.
    pub fn of(row: &'a str) -> Option<Self> {
        let (mut json, mut before_values, mut at) = (Parser::new(row).json, Vec::new(), 0);
        let mut has_next = json.known_object().ok()?.is_some();
        while has_next {
            let peek = json.peek().ok()?;
            before_values.push(row.get(at..json.current_index())?);
            json.known_skip(peek).ok()?;
            at = json.current_index();
            has_next = json.next_key().ok()?.is_some();
        }
        Some(Self {
            before_values,
            end: row.get(at..)?,
        })
    }

    /// If the text begins with a sound row of this pattern, gives its length and leaves its values in `values`.
    pub fn read(&self, text: &'a str, values: &mut Vec<Value<'a>>) -> Option<usize> {
        values.clear();
        let mut rest = text;
        for before in &self.before_values {
            let mut parser = Parser::new(rest.strip_prefix(before)?);
            values.push(parser.next(0).ok()?);
            rest = parser.text.get(parser.json.current_index()..)?;
        }
        Some(text.len() - rest.strip_prefix(self.end)?.len())
    }
}

pub enum Fault {
    /// The text ends inside the value.
    Cut,
    At(usize, String),
}

impl From<JiterError> for Fault {
    fn from(error: JiterError) -> Self {
        use JsonErrorType::*;
        match error.error_type {
            JiterErrorType::JsonError(
                EofWhileParsingList
                | EofWhileParsingObject
                | EofWhileParsingString
                | EofWhileParsingValue,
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
        Self {
            text,
            json: Jiter::new(text.as_bytes()).with_allow_inf_nan(),
        }
    }

    fn next(&mut self, depth: usize) -> Result<Value<'a>, Fault> {
        let peek = self.json.peek()?;
        self.value(peek, depth)
    }

    fn value(&mut self, peek: Peek, depth: usize) -> Result<Value<'a>, Fault> {
        let start = self.json.current_index();
        if depth > MAX_DEPTH {
            return Err(Fault::At(
                start,
                format!("values nest over {MAX_DEPTH} deep"),
            ));
        }
        Ok(match peek {
            Peek::Array => {
                let (mut items, mut next) = (Vec::new(), self.json.known_array()?);
                let mut length = 0;
                while let Some(peek) = next {
                    items.push(self.value(peek, depth + 1)?);
                    length += 1;
                    if length > PIECE_ITEMS {
                        items.clear();
                    }
                    next = self.json.array_step()?;
                }
                Value::List(Box::new(List {
                    json: self.since(start),
                    length,
                    items,
                }))
            }
            Peek::Object => Value::Object(self.object(depth + 1)?),
            _ if peek.is_num() => {
                self.json.known_number_bytes(peek)?;
                Value::Literal(self.since(start))
            }
            Peek::String => Value::String(lasting(self.text, self.json.known_str()?)),
            _ => match self.json.known_value(peek)? {
                JsonValue::Null => Value::Null,
                _ => Value::Literal(self.since(start)),
            },
        })
    }

    /// `depth` is that of its values.
    fn object(&mut self, depth: usize) -> Result<Object<'a>, Fault> {
        let start = self.json.current_index();
        let (mut items, mut later_names) = (Vec::<(Cow<str>, Value)>::new(), BTreeSet::new());
        let mut next = self
            .json
            .known_object()?
            .map(|name| lasting(self.text, name));
        while let Some(name) = next {
            let is_repeat = items
                .iter()
                .take(FEW_NAMES)
                .any(|(earlier, _)| *earlier == name)
                || items.len() >= FEW_NAMES && !later_names.insert(name.clone());
            if is_repeat {
                return Err(Fault::At(
                    self.json.current_index(),
                    format!("the name {name:?} is given twice"),
                ));
            }
            items.push((name, self.next(depth)?));
            next = self.json.next_key()?.map(|name| lasting(self.text, name));
        }
        Ok(Box::new(Members {
            json: self.since(start),
            items,
        }))
    }

    fn since(&self, start: usize) -> &'a str {
        self.text
            .get(start..self.json.current_index())
            .unwrap_or_default()
    }
}

/// The parser lends a string only until its next step. One without escapes lies in the text, and needs no copy.
fn lasting<'a>(text: &'a str, lent: &str) -> Cow<'a, str> {
    let start = lent.as_ptr().addr().checked_sub(text.as_ptr().addr());
    let in_text = start.and_then(|start| text.get(start..)?.get(..lent.len()));
    in_text.map_or_else(|| lent.to_owned().into(), Cow::Borrowed)
}
