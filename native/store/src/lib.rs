//! Object stores, their registry and the cache. A [`Registry`] turns a URI into a [`Folder`], and a
//! folder names [`Object`]s. Nothing here knows what a table is.

mod cache;
mod counters;
mod error;
mod extent;
mod folder;
mod local;
mod location;
mod object;
mod options;
mod ranges;
mod registry;
mod s3;
mod store;
mod upload;

pub use cache::{Slot, Weigh};
pub use counters::StoreStats;
pub use extent::{Extent, checksum};
pub use folder::{Folder, FolderId, Listed};
pub use object::{Created, Object};
pub use registry::Registry;
pub use upload::Upload;
