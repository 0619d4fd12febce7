//! Keys, and the runs that map them to rows.

mod entries;
mod key;
mod merge;
mod new_keys;
mod run;
mod writer;

pub use entries::Entries;
pub use key::{Key, KeyType};
pub use merge::RunMerge;
pub use new_keys::{NewKeys, SortedKeys};
pub use run::{Expect, find};
