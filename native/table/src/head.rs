//! Tracks the newest version of a table: one listing of one key, and a read only if it has changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use tarn_runtime::{ErrorKind, Result, Rounds};
use tarn_store::{Folder, Listed};

use crate::format::Id;
use crate::version::{Origin, VERSIONS, Version, number_of};

/// How far to look past names that are not manifests, such as a file manager's own.
const MAX_STRAY_NAMES: usize = 1000;

pub struct Head {
    table: Folder,
    known: RwLock<Option<Known>>,
    checks: Rounds<(), Arc<Version>>,
}

#[derive(Clone)]
struct Known {
    version: Arc<Version>,
    etag: Option<String>,
    /// When the request was sent that last showed it to be the newest.
    confirmed: Instant,
    learnt: Instant,
}

impl Head {
    pub fn new(table: Folder) -> Self {
        Self { table, known: RwLock::default(), checks: Rounds::default() }
    }

    pub fn known(&self) -> Option<Arc<Version>> {
        self.known.read().as_ref().map(|known| known.version.clone())
    }

    /// A version that was the newest no longer than `lag` ago.
    pub async fn within(self: &Arc<Self>, lag: Duration) -> Result<Arc<Version>> {
        let recent = self
            .known
            .read()
            .as_ref()
            .filter(|known| known.confirmed.elapsed() < lag)
            .map(|known| known.version.clone());
        match recent {
            Some(version) => Ok(version),
            None => Box::pin(self.newest()).await,
        }
    }

    /// A version that was the newest at some time during this call.
    pub async fn newest(self: &Arc<Self>) -> Result<Arc<Version>> {
        if !self.table.is_remote() {
            return self.check().await;
        }
        let head = self.clone();
        let check = move |_| {
            let head = head.clone();
            async move { head.check().await }
        };
        self.checks.join((), check).await
    }

    /// Like [`Self::within`], for a caller that is bound to one table.
    pub async fn of_table(self: &Arc<Self>, table_id: Id, lag: Duration) -> Result<Arc<Version>> {
        let version = self.within(lag).await?;
        version.ensure_table(table_id).map(|()| version)
    }

    /// Takes note that `version` was the newest at some time since `sent`. Returns the best known.
    pub fn learn(&self, version: Arc<Version>, etag: Option<String>, sent: Instant) -> Arc<Version> {
        let mut slot = self.known.write();
        if let Some(known) = slot.as_mut() {
            if known.version.manifest.commit_id == version.manifest.commit_id {
                known.confirmed = known.confirmed.max(sent);
                known.etag = etag.or(known.etag.take());
                return known.version.clone();
            }
            // An answer to an older request may be stale. Otherwise even a lower version is the
            // truth: the table was replaced.
            let is_successor =
                version.table_id() == known.version.table_id() && version.number() > known.version.number();
            if known.learnt > sent && !is_successor {
                return known.version.clone();
            }
        }
        *slot = Some(Known { version: version.clone(), etag, confirmed: sent, learnt: Instant::now() });
        version
    }

    async fn check(&self) -> Result<Arc<Version>> {
        let sent = Instant::now();
        let Some((number, Listed { etag, .. })) = self.list_newest().await? else {
            self.known.write().take_if(|known| known.learnt <= sent);
            return Err(ErrorKind::TableNotFound.error("there is no table here"));
        };
        let known = self.known.read().clone();
        let version = match known {
            Some(known) if known.version.number() == number && etag.is_some() && known.etag == etag => {
                known.version
            }
            known => {
                let like = known.map(|known| known.version);
                Version::load(&self.table, Origin::Numbered(number), like.as_ref()).await?
            }
        };
        Ok(self.learn(version, etag, sent))
    }

    async fn list_newest(&self) -> Result<Option<(u64, Listed)>> {
        let versions = self.table.child(VERSIONS);
        for limit in [1, MAX_STRAY_NAMES] {
            let listing = versions.list("", limit).await.map_err(|error| match error.kind() {
                ErrorKind::ObjectMissing => ErrorKind::TableNotFound.error(error),
                _ => error,
            })?;
            if listing.is_empty() {
                return Ok(None);
            }
            if let Some(newest) =
                listing.into_iter().find_map(|listed| Some((number_of(&listed.name)?, listed)))
            {
                return Ok(Some(newest));
            }
        }
        Ok(None)
    }
}
