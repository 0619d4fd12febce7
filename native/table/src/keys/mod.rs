//! Keys, and the runs that map them to rows. A run keeps the entries of deleted rows until it is merged, so
//! a key can be in several runs. Only one of its rows is ever live.

mod cursor;
mod entries;
mod key;
mod merge;
mod new_keys;
mod run;
mod search;
mod writer;

pub use cursor::Cursors;
pub use entries::Entries;
pub use key::{Key, KeyType};
pub use merge::RunMerge;
pub use new_keys::{NewKeys, SortedKeys};
pub use run::{Expect, Run};
pub use search::{KeyRange, rows_in_ranges};
