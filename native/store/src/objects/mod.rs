//! What other crates use: a [`Registry`] turns a URI into a [`Folder`], and a folder names [`Object`]s.

mod cached;
mod folder;
mod object;
mod probe;
mod ranges;
mod registry;
mod store;
mod upload;

pub use folder::{Folder, FolderId};
pub use object::Object;
pub use registry::{Registry, StoreLimits};
pub use upload::Upload;
