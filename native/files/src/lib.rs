//! Other programs' files: Parquet, Arrow IPC, CSV and JSON. Nothing here knows what a table is.
//!
//! An import [`find`]s its files and goes through them twice. The first pass learns each column's type from all
//! of its values, so that nothing late in a file can surprise the second, which gives the rows.

mod cast;
mod columnar;
mod columns;
mod export;
mod find;
mod format;
mod import;
mod options;
mod passes;
mod source;
mod structs;
#[cfg(test)]
mod tests;
mod text;

pub use export::Encoder;
pub use find::find;
pub use format::Format;
pub use import::{Import, Target, import};
pub use options::{DateOrder, DecimalMark, FileOptions, Quoting};
pub use source::{Source, Spool};
pub use structs::{arrange_fields, match_by_name};
pub use text::{JsonBatch, JsonStream};
