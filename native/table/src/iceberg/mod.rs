//! Describes a version as an Iceberg table (format version 2) whose data files are the fragments themselves.
//!
//! ```text
//! version-hint.text -> vN.metadata.json -> manifest list -> manifests -> fragments, copies, files of deleted positions
//! ```
//!
//! `snapshot.rs` writes all from the manifest list on, under names that cleanup treats like any other file's. A commit
//! then names them, in the tag `.iceberg`. Last, `announce.rs` stores the two files that readers start from.

mod announce;
mod columns;
mod copies;
mod deletes;
mod manifests;
mod metadata;
mod metrics;
mod snapshot;

pub use announce::{announce, published};
pub use columns::Columns;
pub use snapshot::write_publication;

/// A URI as Iceberg's readers spell it. They know an Azure container with its account only by Hadoop's scheme.
pub fn path_for_readers(uri: String) -> String {
    let has_account = |rest: &&str| {
        rest.split('/')
            .next()
            .is_some_and(|authority| authority.contains('@'))
    };
    match uri.strip_prefix("az://").filter(has_account) {
        Some(rest) => format!("abfss://{rest}"),
        None => uri,
    }
}
