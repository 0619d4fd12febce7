//! Parses JSON values, and keeps numbers as they are written.

use std::collections::BTreeSet;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, JsonValue, Peek};

use super::value::{Nested, Object, Value};

/// As deep as a table's types nest.
const MAX_DEPTH: usize = 24;
/// Among so few names, a repeat is found faster without a set.
const FEW_NAMES: usize = 32;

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
                while let Some(peek) = next {
                    items.push(self.value(peek, depth + 1)?);
                    next = self.json.array_step()?;
                }
                Value::List(Box::new(Nested {
                    json: self.since(start),
                    items,
                }))
            }
            Peek::Object => Value::Object(self.object(depth + 1)?),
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

    /// `depth` is that of its values.
    fn object(&mut self, depth: usize) -> Result<Object<'a>, Fault> {
        let start = self.json.current_index();
        let (mut items, mut later_names) = (Vec::<(String, Value)>::new(), BTreeSet::new());
        let mut next = self.json.known_object()?.map(str::to_owned);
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
            next = self.json.next_key()?.map(str::to_owned);
        }
        Ok(Box::new(Nested {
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
