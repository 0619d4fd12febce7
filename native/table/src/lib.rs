//! Versioned, keyed tables. A [`Session`] opens a [`Table`], whose methods live in the file named for
//! each: `lookup`, `scan`, `search`, `change`, `wal::ingest`, and so on.
//!
//! Futures may be polled on any thread that is inside [`io_runtime`]'s context. A caller's
//! [`Batches`] are only ever polled by that caller's future.

mod batch;
mod blob;
mod change;
mod column_names;
mod columns;
mod commit;
mod copy;
mod deleted;
mod filter;
mod format;
mod fragment;
mod frame;
mod head;
mod history;
mod import;
mod index;
mod info;
mod ipc;
mod keys;
mod limits;
mod lookup;
mod maintenance;
mod options;
mod prewarm;
mod row_set;
mod rows;
mod rules;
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
mod transaction;
mod version;
mod wal;
mod warehouse;

pub use blob::Blob;
pub use change::{Changes, MergeInsert, Update, WhenAbsent, WhenMatched, WriteMode, Writer};
pub use filter::{Literal, Sql, nearest_float, unit_nanos};
pub use history::VersionInfo;
pub use import::Files;
pub use index::{IndexJob, IndexOptions};
pub use info::{DataFile, IndexInfo, TableInfo};
pub use ipc::decode_ipc;
pub use keys::Key;
pub use limits::{ensure_call_holds, fixed_bytes, fixed_row_bytes};
pub use lookup::Found;
pub use maintenance::{Cleanup, Compaction, Maintenance, Verification};
pub use options::{At, Freshness, OpenOptions, ReadOptions, Source};
pub use scan::{Batches, Scan, ScanPart};
pub use schema::storable_schema;
pub use search::{Neighbours, Search};
pub use session::{Session, SessionOptions, SessionStats};
pub use table::Table;
pub use tarn_files::{DateOrder, DecimalMark, Encoder, FileOptions, Format, JsonStream, Quoting, Spool};
pub use tarn_runtime::{Count, Error, ErrorKind, Result, Tidying, io_runtime, type_name, unknown_name};
pub use tarn_store::{CredentialSource, Credentials, Storage, without_secrets};
pub use tarn_vector::{Effort, Metric, Stage};
pub use wal::SetAside;
