//! Reads. Each is a plan over one [`Snapshot`], and starts again on a newer one if cleanup overtakes it.

mod blob;
mod files;
mod history;
mod lookup;
mod prewarm;
mod scan;
mod scan_parts;
mod search;
mod tables;

use crate::snapshot::Source;

pub use blob::{Blob, open_blob};
pub use files::{DataFile, data_files};
pub use history::{VersionInfo, list_tags, list_versions};
pub use lookup::{Found, get, take};
pub use prewarm::prewarm;
pub use scan::{Scan, count, scan};
pub use scan_parts::{ScanPart, split_scan};
pub use search::{Neighbours, Search, search};
pub use tables::list_tables;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// `None` for all.
    pub columns: Option<Vec<String>>,
    pub source: Source,
}
