//! The write-ahead log (WAL) holds ingested rows until they are merged into the base.
//!
//! Each write is one file, a generation. A process numbers its generations in a shard of its own, so writers never
//! meet. The manifest says how far each shard is merged, and the generations past that are pending. docs/format.md has
//! the whole protocol.

mod closing;
mod generation;
mod lease;
mod listing;
mod view;
mod writer;

use std::sync::Arc;

use crate::log::Log;

pub use closing::closed_if_idle;
pub use generation::{Generation, PARALLEL_OPENS, cached_generation, open_generations};
pub use lease::NoLeases;
pub use listing::{Listing, needs_marks, put_first_mark};
pub use view::{Backlog, WalView};

pub struct Wal {
    pub log: Arc<Log>,
    views: view::RecentViews,
    writer: writer::GroupCommit,
    epoch_sighting: lease::EpochSighting,
}

impl Wal {
    pub fn new(log: Arc<Log>) -> Arc<Self> {
        Arc::new(Self {
            log,
            views: Default::default(),
            writer: Default::default(),
            epoch_sighting: Default::default(),
        })
    }
}
