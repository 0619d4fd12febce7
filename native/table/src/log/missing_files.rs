//! A file that a version refers to can be missing for two reasons. Cleanup may have removed the whole version, and
//! the caller should then try a newer one. Or the version is still kept, and the table is damaged.

use std::fmt::Display;
use std::time::Duration;

use tarn_runtime::{Error, ErrorKind, Result};

use super::{Log, Version};
use crate::data::NewFiles;

impl Log {
    /// For a read of `version`. Any error but a missing file stays as it is.
    pub async fn explain_missing(&self, version: &Version, error: Error) -> Error {
        if error.kind() != ErrorKind::ObjectMissing {
            return error;
        }
        match self.head.last_manifest().await {
            Ok(newest) if newest.keeps(version) => lost(error),
            Err(other) if other.kind() != ErrorKind::TableNotFound => other,
            _ => expired(error),
        }
    }

    /// Runs a write that reads `start`. It deletes the new files if the write surely failed, and takes a missing file
    /// for a conflict if a cleanup has run meanwhile.
    pub async fn guard<T>(
        &self,
        start: &Version,
        new_files: &NewFiles,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        match new_files.guard(work).await {
            Err(error) if error.kind() == ErrorKind::ObjectMissing => {
                let newest = self.head.of_table(start.table_id(), Duration::ZERO).await?;
                if newest.manifest.cutoff == start.manifest.cutoff {
                    return Err(lost(error));
                }
                Err(ErrorKind::Conflict
                    .error("a cleanup removed files that were in use; nothing was changed"))
            }
            outcome => outcome,
        }
    }
}

pub fn expired(cause: impl Display) -> Error {
    ErrorKind::SnapshotExpired.error(format_args!(
        "this state of the table is no longer stored: {cause}"
    ))
}

pub fn lost(cause: impl Display) -> Error {
    Error::corrupt(format_args!("a file of the table is missing: {cause}"))
}
