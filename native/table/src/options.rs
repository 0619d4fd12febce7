use std::time::Duration;

use tarn_store::Storage;

/// How far a read may lag behind what other processes have written.
#[derive(Clone, Copy, Debug, Default)]
pub enum Freshness {
    /// Only a hit in the base may lag, by a second.
    #[default]
    Default,
    Strict,
    Within(Duration),
}

impl Freshness {
    /// For opens, misses, scans and searches.
    pub(crate) fn lag(self) -> Duration {
        match self {
            Self::Default | Self::Strict => Duration::ZERO,
            Self::Within(lag) => lag,
        }
    }

    pub(crate) fn hit_lag(self) -> Duration {
        match self {
            Self::Default => Duration::from_secs(1),
            _ => self.lag(),
        }
    }
}

/// Which state of a table to open. All but the newest are fixed, and can't be written.
#[derive(Clone, Debug, Default)]
pub enum At {
    #[default]
    Newest,
    Version(u64),
    /// Microseconds since 1970.
    Time(u64),
    Tag(String),
    Snapshot(Vec<u8>),
}

#[derive(Clone)]
pub struct OpenOptions {
    pub storage: Storage,
    pub freshness: Freshness,
    pub at: At,
    /// Overrides the session's setting.
    pub auto_merge: Option<bool>,
    /// How many generations may be pending before `ingest` merges or fails.
    pub backlog_limit: usize,
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self {
            storage: Storage::default(),
            freshness: Freshness::Default,
            at: At::Newest,
            auto_merge: None,
            backlog_limit: 4096,
        }
    }
}

/// Which rows a read sees. `Base` and `Wal` divide `All` between them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Source {
    #[default]
    All,
    Base,
    Wal,
}

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// `None` for all.
    pub columns: Option<Vec<String>>,
    pub source: Source,
}
