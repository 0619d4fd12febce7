//! Fragments: plain Parquet files, read page by page through a page table of our own.

mod blob;
mod decode;
mod dense;
mod encode;
mod page;
mod page_table;
mod positions;
mod reader;
pub mod statistics;
mod time_units;
mod writer;

pub use blob::StoredBlob;
pub use reader::{Caching, FragmentReader};
pub use writer::{FragmentWriter, MAX_FRAGMENT_ROWS, RowIds, fragment_bytes};
