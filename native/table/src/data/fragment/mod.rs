//! Fragments: plain Parquet files, read page by page through a page table of our own.
//!
//! A write cuts rows into plain pages (`plain.rs`), picks a form for each column (`packing.rs`), and lays out the
//! file (`encode.rs`). A read fetches pages (`fetched.rs`), makes them plain again (`page.rs`), and decodes them.

mod blob;
mod borrowed;
mod codec;
mod decode;
mod decoded_pages;
mod dense;
mod dictionary;
mod encode;
mod fetched;
mod footer;
mod hybrid;
mod loans;
mod packing;
mod page;
mod page_table;
mod plain;
mod positions;
mod reader;
mod row_copy;
pub mod statistics;
mod time_units;
mod writer;

pub use blob::StoredBlob;
pub use fetched::{Caching, Fetched};
pub use loans::{Borrowing, Loan, Loans};
pub use reader::FragmentReader;
pub use writer::{FragmentWriter, MAX_FRAGMENT_ROWS, RowIds, fragment_bytes, hold_fragment};
