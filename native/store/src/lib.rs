//! Object stores and their caches. Nothing here knows what a table is.
//!
//! Each module may use only those that are declared above it. A test holds that.

// Ranges of bytes with checksums.
mod extent;

// The cache in memory.
mod cache;

// Keys and tokens, and their renewal.
mod credentials;

// The options that a caller gives for a store.
mod options;

// HTTP: connections, timeouts and retries.
mod network;

// One interface over the libraries that speak each protocol.
mod backend;

// For each scheme of URI, its options and how to make its backend.
mod services;

// A backend whose requests are counted, and whose errors show no secrets.
mod client;

// The second cache, which outlives a process.
mod tier;

// Folders and objects, read through the caches.
mod objects;

pub use backend::{Backend, Created, Listed, Part, Parts, Watch};
pub use cache::{Slot, Weigh};
pub use credentials::{CredentialSource, Credentials};
pub use extent::{Extent, checksum};
pub use objects::{Folder, FolderId, Object, Registry, StoreLimits, Upload};
pub use options::Storage;
pub use services::without_secrets;
