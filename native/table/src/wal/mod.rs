//! The write-ahead log: rows that are durable and visible, and not yet in the base. The protocol is
//! in docs/format.md.

mod auto_merge;
mod generation;
mod ingest;
mod merge;
mod pending;
mod set_aside;
mod view;
mod writer;

pub use auto_merge::AutoMerge;
pub use generation::{Generation, WAL};
pub use pending::PendingRows;
pub use set_aside::{ASIDE, SetAside};
pub use view::{View, Views};
pub use writer::Writer;
