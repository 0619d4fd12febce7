//! Object stores, their registry and the caches. A [`Registry`] turns a URI into a [`Folder`], and a
//! folder names [`Object`]s. Nothing here knows what a table is.

mod backend;
mod cache;
mod cached;
mod credentials;
mod extent;
mod folder;
mod location;
mod network;
mod object;
mod options;
mod probe;
mod ranges;
mod registry;
mod services;
mod store;
mod tier;
mod upload;

pub use backend::{Backend, Created, Listed, Part, Parts};
pub use cache::{Slot, Weigh};
pub use credentials::{CredentialSource, Credentials};
pub use extent::{Extent, checksum};
pub use folder::{Folder, FolderId};
pub use location::without_secrets;
pub use object::Object;
pub use options::Storage;
pub use registry::{Registry, StoreLimits};
pub use upload::Upload;
