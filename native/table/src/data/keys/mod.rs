//! Key runs: sorted files that map keys to row ids, as in an LSM tree. Each write adds a run, and runs of like size
//! are merged. A run keeps the entries of deleted rows until then, so a key can be in several runs. At most one of its
//! rows is live.

mod cursor;
mod merge;
mod new_keys;
mod run;
mod search;
mod writer;

pub use cursor::Cursors;
pub use merge::RunMerge;
pub use new_keys::{NewKeys, SortedKeys};
pub use run::{Expect, Run};
pub use search::{find_in_runs, rows_in_ranges};
pub use writer::RunWriter;
