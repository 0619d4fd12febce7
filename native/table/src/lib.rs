//! Versioned, keyed tables. A [`Session`] opens a [`Table`], whose methods live in the file named for
//! each: `lookup`, `scan`, `search`, `write`, `wal::ingest`, and so on.
//!
//! Futures may be polled on any thread that is inside [`io_runtime`]'s context. A caller's
//! [`Batches`] are only ever polled by that caller's future.

mod blob;
mod commit;
mod copy;
mod filter;
mod format;
mod fragment;
mod frame;
mod head;
mod import;
mod index;
mod info;
mod keys;
mod lookup;
mod options;
mod rows;
mod scan;
mod schema;
mod scratch;
mod search;
mod session;
mod snapshot;
mod stage;
mod state;
mod table;
mod tags;
#[cfg(test)]
mod tests;
mod version;
mod wal;
mod write;

pub use blob::Blob;
pub use import::read_parquet;
pub use index::{IndexJob, IndexOptions};
pub use info::{DataFile, IndexInfo, TableInfo};
pub use keys::Key;
pub use lookup::Found;
pub use options::{At, Freshness, OpenOptions, ReadOptions, Source};
pub use scan::Batches;
pub use schema::storable_schema;
pub use search::{Neighbours, Search};
pub use session::{Session, SessionOptions, SessionStats};
pub use table::Table;
pub use tarn_runtime::{Error, ErrorKind, Result, io_runtime, unknown_name};
pub use tarn_vector::{Effort, Metric, Stage};
