//! How a table writes its fragments. Fragments of every layout can be read side by side.

use std::str::FromStr;

use tarn_runtime::{Error, Result, unknown_name};

use crate::format::Feature;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TableLayout {
    /// Uses no format feature, so the first release can read and write the table.
    Format1,
    /// Compresses only text. A table of the first release has it.
    Plain,
    /// Gives each column the dictionary and the codec that suit it. A new table has it.
    Compact,
    /// Compact, with a second copy of the small columns by row.
    Rows,
}

impl TableLayout {
    const ALL: [Self; 4] = [Self::Compact, Self::Rows, Self::Plain, Self::Format1];

    pub fn name(self) -> &'static str {
        match self {
            Self::Format1 => "format-1",
            Self::Plain => "plain",
            Self::Compact => "compact",
            Self::Rows => "rows",
        }
    }

    /// Those that each of its fragments has.
    pub fn features(self) -> &'static [Feature] {
        match self {
            Self::Format1 | Self::Plain => &[],
            Self::Compact => &[Feature::PackedPages],
            Self::Rows => &[Feature::PackedPages, Feature::RowCopies],
        }
    }

    pub fn packs_pages(self) -> bool {
        matches!(self, Self::Compact | Self::Rows)
    }
}

impl FromStr for TableLayout {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|layout| layout.name() == name);
        found.ok_or_else(|| Error::invalid(unknown_name("layout", name, Self::ALL.map(Self::name))))
    }
}
