//! The names of stored objects.

use std::fmt;
use std::str::FromStr;
use tarn_runtime::random;

use tarn_store::{Folder, Object};

use super::Id;

impl Id {
    /// The id of a file or a table ends in the time at which it was begun, so that cleanup and commits agree on its age.
    pub fn begun_at(micros: u64) -> Self {
        Self { high: random(), low: micros }
    }

    pub fn begun_micros(self) -> u64 {
        self.low
    }

    pub fn random() -> Self {
        Self { high: random(), low: random() }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}{:016x}", self.high, self.low)
    }
}

impl FromStr for Id {
    type Err = std::num::ParseIntError;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(hex, 16).map(|id| Self { high: (id >> 64) as u64, low: id as u64 })
    }
}

/// The kinds of object that are named by an [`Id`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileKind {
    Tag,
    List,
    Fragment,
    Deletions,
    KeyRun,
    IndexSegment,
    /// Only there while a store is tried.
    Probe,
}

impl FileKind {
    pub const ALL: [Self; 7] = [
        Self::Tag,
        Self::List,
        Self::Fragment,
        Self::Deletions,
        Self::KeyRun,
        Self::IndexSegment,
        Self::Probe,
    ];

    pub fn object(self, table: &Folder, id: Id) -> Object {
        table.object(&self.name(id))
    }

    /// `None` unless Tarn could have written the name.
    pub fn parse(name: &str) -> Option<(Self, Id)> {
        let id = name.split(['/', '.']).nth(1)?.parse().ok()?;
        Self::ALL.into_iter().find(|kind| kind.name(id) == name).map(|kind| (kind, id))
    }

    pub fn folder(self) -> &'static str {
        self.folder_and_extension().0
    }

    pub fn name(self, id: Id) -> String {
        let (folder, extension) = self.folder_and_extension();
        format!("{folder}/{id}.{extension}")
    }

    fn folder_and_extension(self) -> (&'static str, &'static str) {
        match self {
            Self::Tag => ("tags", "manifest"),
            Self::List => ("lists", "list"),
            Self::Fragment => ("data", "parquet"),
            Self::Deletions => ("deletions", "rows"),
            Self::KeyRun => ("keys", "keys"),
            Self::IndexSegment => ("indexes", "index"),
            Self::Probe => ("probes", "probe"),
        }
    }
}
