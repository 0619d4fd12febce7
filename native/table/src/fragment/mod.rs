//! Fragments: plain Parquet files, read page by page through a page table of our own.

mod blob;
mod cutter;
mod decode;
mod dense;
mod layout;
pub mod list;
mod page;
mod page_table;
mod positions;
mod reader;
pub mod statistics;
pub mod time_units;
mod writer;

pub use blob::StoredBlob;
pub use cutter::{Cutter, MAX_FRAGMENT_ROWS, RowIds, fragment_bytes};
pub use layout::Layout;
pub use reader::{Caching, FragmentReader};
