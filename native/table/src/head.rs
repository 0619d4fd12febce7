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
const MAX_LISTINGS: usize = 8;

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
            .filter(|known| known.confirmed.elapsed() < lag && !known.version.manifest.is_dropped)
            .map(|known| known.version.clone());
        match recent {
            Some(version) => Ok(version),
            None => Box::pin(self.newest()).await,
        }
    }

    /// A version that was the newest at some time during this call.
    pub async fn newest(self: &Arc<Self>) -> Result<Arc<Version>> {
        let version = self.last_manifest().await?;
        version.ensure_not_dropped().map(|()| version)
    }

    /// Like [`Self::newest`], but it may be the marker of a drop.
    pub async fn last_manifest(self: &Arc<Self>) -> Result<Arc<Version>> {
        if !self.table.is_remote() {
            return self.check(None).await;
        }
        let head = self.clone();
        let check = move |_| {
            let head = head.clone();
            async move { head.check(None).await }
        };
        self.checks.join((), check).await
    }

    /// Like [`Self::within`], for a caller that is bound to one table.
    pub async fn of_table(self: &Arc<Self>, table_id: Id, lag: Duration) -> Result<Arc<Version>> {
        let version = self.within(lag).await?;
        version.ensure_table(table_id).map(|()| version)
    }

    /// Like [`Self::last_manifest`], for a writer that has just created a manifest and so need not read it.
    pub async fn after_creating(&self, created: (Arc<Version>, Option<String>)) -> Result<Arc<Version>> {
        self.check(Some(created)).await
    }

    /// Takes note that `version` was the newest at some time since `sent`. Returns the best known.
    fn learn(&self, version: Arc<Version>, etag: Option<String>, sent: Instant) -> Arc<Version> {
        let mut slot = self.known.write();
        if let Some(known) = slot.as_mut() {
            if known.version.manifest.commit_id == version.manifest.commit_id {
                known.confirmed = known.confirmed.max(sent);
                known.etag = etag.or(known.etag.take());
                return known.version.clone();
            }
            // An answer to an older request may be stale. Otherwise even a lower version is the
            // truth: the table was replaced.
            let is_successor = if version.table_id() == known.version.table_id() {
                version.number() > known.version.number()
            } else {
                version.oldest_number() > known.version.number()
            };
            if known.learnt > sent && !is_successor {
                return known.version.clone();
            }
        }
        *slot = Some(Known { version: version.clone(), etag, confirmed: sent, learnt: Instant::now() });
        version
    }

    async fn check(&self, created: Option<(Arc<Version>, Option<String>)>) -> Result<Arc<Version>> {
        // A cleanup can delete the listed manifest before it is read, and then there is a newer one.
        for _ in 1..MAX_LISTINGS {
            match self.list_and_load(created.clone()).await {
                Err(error) if error.kind() == ErrorKind::ObjectMissing => {}
                outcome => return outcome,
            }
        }
        self.list_and_load(created).await
    }

    async fn list_and_load(&self, created: Option<(Arc<Version>, Option<String>)>) -> Result<Arc<Version>> {
        let sent = Instant::now();
        let Some((number, Listed { etag, .. })) = self.list_newest().await? else {
            self.known.write().take_if(|known| known.learnt <= sent);
            return Err(ErrorKind::TableNotFound.error("there is no table here"));
        };
        let like = created.or_else(|| self.known.read().clone().map(|known| (known.version, known.etag)));
        let version = match like {
            Some((like, like_etag)) if like.number() == number && etag.is_some() && like_etag == etag => like,
            like => {
                Version::load(&self.table, Origin::Numbered(number), like.map(|like| like.0).as_ref()).await?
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
            // The local disk is listed folder by folder, which a commit and a cleanup can both overtake.
            if listing.is_empty() && self.table.is_remote() {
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
