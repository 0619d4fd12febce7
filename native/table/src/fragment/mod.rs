//! Fragments: plain Parquet files, read page by page through a page table of our own.

mod blob;
mod decode;
mod dense;
mod layout;
pub mod list;
mod page;
mod page_table;
mod reader;
mod writer;

pub use blob::StoredBlob;
pub use layout::Layout;
pub use reader::{Caching, FragmentReader};
pub use writer::encode;
