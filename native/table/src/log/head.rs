//! Finds the newest version of a table. That takes one listing of one name, and a read only if the name has changed.
//!
//! There are two dangers. First, cleanup frees old names, and a stalled writer may then fill one with a "stray": a
//! manifest that was never a version.
//!
//! ```text
//! we        list: 8 is the newest                                           read 8, the stray
//! others                           commit 9, and clean up 8
//! stalled                                                    create "8"
//! ```
//!
//! So we trust what we read only if its ETag is the one that was listed, or a second listing shows that its name was
//! never freed. Second, some stores list in several steps, between which versions come and go. Such a listing can miss
//! every version, so there too we wait for a second one.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use tarn_runtime::{ErrorKind, Instant, Result, Rounds};
use tarn_store::{Folder, Listed, Watch};

use super::Version;
use crate::format::{Id, ManifestName, Rule, VERSIONS, version_of};

/// How far to look past names that are not manifests, such as a file manager's own.
const MAX_FOREIGN_NAMES: usize = 1000;
const MAX_LISTINGS: usize = 12;
/// So many in a row show that there is no table, where a listing takes several steps.
const EMPTY_LISTINGS: usize = 4;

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
    /// On the local disk, it is the newest for as long as this is unchanged.
    watch: Option<Arc<Watch>>,
}

/// A manifest that has been read, and when the listing that named it was sent.
struct ListedVersion {
    version: Arc<Version>,
    etag: Option<String>,
    sent: Instant,
}

impl Head {
    pub fn new(table: Folder) -> Self {
        Self {
            table,
            known: RwLock::default(),
            checks: Rounds::default(),
        }
    }

    pub fn known(&self) -> Option<Arc<Version>> {
        self.known
            .read()
            .as_ref()
            .map(|known| known.version.clone())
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
            return match self.watched() {
                Some(version) => Ok(version),
                None => Box::pin(self.check(None)).await,
            };
        }
        let head = self.clone();
        let check = move |_| {
            let head = head.clone();
            async move { head.check(None).await }
        };
        self.checks.join((), check).await
    }

    /// The known version, if the local disk shows that it is still the newest.
    fn watched(&self) -> Option<Arc<Version>> {
        let (version, watch) = {
            let known = self.known.read();
            let known = known.as_ref()?;
            (known.version.clone(), known.watch.clone()?)
        };
        let sent = Instant::now();
        watch.is_unchanged().then(|| {
            self.learn(ListedVersion {
                version,
                etag: None,
                sent,
            })
        })
    }

    /// `watch` is of a listing that named `version`, which was read after it.
    fn keep_watch(&self, version: &Arc<Version>, watch: Option<Watch>) {
        if let Some(known) = self
            .known
            .write()
            .as_mut()
            .filter(|known| Arc::ptr_eq(&known.version, version))
        {
            known.watch = watch.map(Arc::new);
        }
    }

    /// Like [`Self::within`], for a caller that is bound to one table.
    pub async fn of_table(self: &Arc<Self>, table_id: Id, lag: Duration) -> Result<Arc<Version>> {
        let version = self.within(lag).await?;
        version.ensure_table(table_id).map(|()| version)
    }

    /// Like [`Self::last_manifest`], for a writer that has just created a manifest and so need not read it.
    pub async fn after_creating(
        &self,
        created: (Arc<Version>, Option<String>),
    ) -> Result<Arc<Version>> {
        self.check(Some(created)).await
    }

    /// Takes note that `version` was the newest at some time since `sent`. Returns the best known.
    fn learn(
        &self,
        ListedVersion {
            version,
            etag,
            sent,
        }: ListedVersion,
    ) -> Arc<Version> {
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
        *slot = Some(Known {
            version: version.clone(),
            etag,
            confirmed: sent,
            learnt: Instant::now(),
            watch: None,
        });
        version
    }

    async fn check(&self, created: Option<(Arc<Version>, Option<String>)>) -> Result<Arc<Version>> {
        let (is_in_order, mut empty_listings) = (self.table.lists_in_order(), 0);
        let mut unconfirmed: Option<ListedVersion> = None;
        for _ in 0..MAX_LISTINGS {
            let sent = Instant::now();
            let Some((number, Listed { etag, .. }, watch)) = self.list_newest().await? else {
                empty_listings += 1;
                if !is_in_order && empty_listings < EMPTY_LISTINGS {
                    continue;
                }
                self.known.write().take_if(|known| known.learnt <= sent);
                return Err(ErrorKind::TableNotFound.error("there is no table here"));
            };
            empty_listings = 0;
            if let Some(confirmed) =
                unconfirmed.take_if(|earlier| earlier.version.number() == number)
            {
                return Ok(self.learn(confirmed));
            }
            let known = self
                .known
                .read()
                .clone()
                .map(|known| (known.version, known.etag));
            let is_listed =
                |other: &Option<String>| is_in_order && etag.is_some() && *other == etag;
            let like = created.as_ref().or(known.as_ref());
            if let Some((like, _)) =
                like.filter(|(like, etag)| like.number() == number && is_listed(etag))
            {
                return Ok(self.learn(ListedVersion {
                    version: like.clone(),
                    etag,
                    sent,
                }));
            }
            let (version, read_etag) = match Version::load_tagged(
                &self.table,
                ManifestName::Numbered(number),
                like.map(|like| &like.0),
            )
            .await
            {
                // A cleanup has deleted it, so there is a newer one.
                Err(error) if error.kind() == ErrorKind::ObjectMissing => continue,
                loaded => loaded?,
            };
            let is_known = known
                .is_some_and(|(known, _)| known.manifest.commit_id == version.manifest.commit_id);
            if is_known {
                self.keep_watch(&version, watch);
            }
            if is_known || is_listed(&read_etag) || !Rule::NewManifestIsConfirmed.holds() {
                return Ok(self.learn(ListedVersion {
                    version,
                    etag,
                    sent,
                }));
            }
            // On a busy table no two listings agree. But if a later version keeps this one, its name was never free.
            let is_kept = |earlier: &ListedVersion| {
                earlier.version.number() < number && version.keeps(&earlier.version)
            };
            if let Some(confirmed) = unconfirmed.filter(is_kept) {
                return Ok(self.learn(confirmed));
            }
            unconfirmed = Some(ListedVersion {
                version,
                etag,
                sent,
            });
        }
        Err(ErrorKind::Storage
            .error("each version that was listed had been cleaned up before it was read"))
    }

    async fn list_newest(&self) -> Result<Option<(u64, Listed, Option<Watch>)>> {
        let versions = self.table.child(VERSIONS);
        for limit in [1, MAX_FOREIGN_NAMES] {
            let (listing, watch) =
                versions
                    .list_watched("", limit)
                    .await
                    .map_err(|error| match error.kind() {
                        ErrorKind::ObjectMissing => ErrorKind::TableNotFound.error(error),
                        _ => error,
                    })?;
            let is_empty = listing.is_empty();
            let newest = listing
                .into_iter()
                .find_map(|listed| Some((version_of(&listed.name)?, listed)));
            if newest.is_some() || is_empty {
                return Ok(
                    newest.map(|(number, listed)| (number, listed, watch.filter(|_| limit == 1)))
                );
            }
        }
        Ok(None)
    }
}
