use std::borrow::Cow;

/// What programs write for a missing number, date or truth value. In a column of text, each is text.
const MISSING: [&str; 8] = ["", "na", "n/a", "#n/a", "null", "none", "\\n", "-"];
const MAX_SHOWN_CHARACTERS: usize = 40;

/// A value as a file spells it.
#[derive(Clone)]
pub enum Value<'a> {
    /// A JSON object lacks the name.
    Absent,
    Null,
    /// From CSV, where it may be anything.
    Cell(&'a str),
    /// A JSON number, `true` or `false`.
    Literal(&'a str),
    String(Cow<'a, str>),
    List(Box<List<'a>>),
    Object(Object<'a>),
}

pub type Object<'a> = Box<Members<'a>>;

#[derive(Clone)]
pub struct Members<'a> {
    pub json: &'a str,
    pub items: Vec<(Cow<'a, str>, Value<'a>)>,
}

#[derive(Clone)]
pub struct List<'a> {
    pub json: &'a str,
    pub length: usize,
    /// Empty for a long list, whose values would take many times its size. [`List::for_each_piece`] parses it again.
    pub items: Vec<Value<'a>>,
}

/// Some rows, by column.
#[derive(Default)]
pub struct Chunk<'a> {
    /// The line on which each row begins.
    pub lines: Vec<u64>,
    pub columns: Vec<Cells<'a>>,
}

/// The values of a column in those rows that have one. Rows of JSON may each have a few of thousands of names.
pub struct Cells<'a> {
    pub name: Cow<'a, str>,
    pub rows: Vec<u32>,
    pub values: Vec<Value<'a>>,
}

impl<'a> Cells<'a> {
    /// One for each of the chunk's rows.
    pub fn in_all_rows(&self, rows: usize) -> Vec<&Value<'a>> {
        let mut all = vec![&Value::Absent; rows];
        for (row, value) in self.rows.iter().zip(&self.values) {
            all[*row as usize] = value;
        }
        all
    }
}

impl Value<'_> {
    /// `None` for a null.
    #[inline]
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Absent | Self::Null => None,
            Self::Cell(text) | Self::Literal(text) => Some(text),
            Self::String(text) => Some(text),
            Self::List(list) => Some(list.json),
            Self::Object(object) => Some(object.json),
        }
    }

    /// As a column that is not of text sees it.
    #[inline]
    pub fn trimmed(&self) -> Option<&str> {
        let text = self.text()?;
        let is_bare = |byte: Option<u8>| byte.is_some_and(|byte| byte.is_ascii_graphic());
        let text = if is_bare(text.bytes().next()) && is_bare(text.bytes().next_back()) {
            text
        } else {
            text.trim()
        };
        let is_missing = text.len() <= 4
            && !text.ends_with(|last: char| last.is_ascii_digit())
            && MISSING
                .iter()
                .any(|missing| missing.eq_ignore_ascii_case(text));
        (!is_missing).then_some(text)
    }
}

/// The start of a value, for a message.
pub fn shown(text: &str) -> String {
    match text.char_indices().nth(MAX_SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
