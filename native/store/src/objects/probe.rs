//! A store that ignores create-if-absent lets two commits both succeed, and one of them vanish. What a client or a
//! store claims is no proof, so one that is not known to be safe is tried, once for each session.

use bytes::Bytes;
use futures::future::join_all;
use tarn_runtime::{ErrorKind, Result};

use super::{Folder, Object};
use crate::backend::Created;

/// They race, to catch a store that looks first and writes afterwards.
const RACERS: usize = 4;

impl Folder {
    /// Fails as `Unsupported` unless the store has an atomic create-if-absent. It may write and delete the named object.
    pub async fn ensure_atomic_create(&self, probe_name: impl FnOnce() -> String) -> Result<()> {
        let probe = || Box::pin(async { self.object(&probe_name()).probe().await });
        self.store
            .create_verdict
            .get_or_try_init(probe)
            .await?
            .clone()
    }
}

impl Object {
    /// An outer error is no verdict.
    async fn probe(&self) -> Result<Result<()>> {
        let outcomes =
            join_all((0..RACERS).map(|_| self.create(Bytes::from_static(b"probe")))).await;
        let winners = outcomes
            .iter()
            .filter(|outcome| matches!(outcome, Ok(Created::Yes { .. })))
            .count();
        if outcomes.iter().any(Result::is_ok) {
            // Writers need not be allowed to delete, and cleanup takes what is left.
            let _ = self.delete().await;
        }
        let reason = match outcomes.into_iter().find_map(Result::err) {
            _ if winners > 1 => {
                format!(
                    "of {RACERS} requests to create one object if it was absent, {winners} succeeded"
                )
            }
            Some(error) if error.kind() == ErrorKind::Unsupported => {
                error.to_string().replace(&format!("{}: ", self.name()), "")
            }
            Some(error) => return Err(error),
            None => return Ok(Ok(())),
        };
        Ok(Err(ErrorKind::Unsupported.error(format_args!(
            "tables here can be read but not changed, since a commit needs an atomic create-if-absent: {reason}"
        ))))
    }
}
