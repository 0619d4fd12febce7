use std::sync::Arc;

use tarn_runtime::{Count, Latency, Result, blocking};

use super::Object;
use super::store::{Caches, Store};
use crate::backend::local::{self, Files};
use crate::backend::{Listed, PAGE_KEYS, Watch};
use crate::cache::Cache;
use crate::services::Reach;

/// A prefix in a store.
#[derive(Clone)]
pub struct Folder {
    pub(super) store: Arc<Store>,
    /// Empty, or ends in a slash.
    prefix: Arc<str>,
}

/// Equal for one prefix reached with the same options and credentials.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FolderId(u128, Arc<str>);

impl Folder {
    pub(super) fn new(store: Arc<Store>, mut prefix: String) -> Self {
        if !prefix.is_empty() {
            prefix.push('/');
        }
        Self {
            store,
            prefix: prefix.into(),
        }
    }

    pub fn id(&self) -> FolderId {
        FolderId(self.store.id, self.prefix.clone())
    }

    pub fn uri(&self) -> String {
        [&self.store.root_uri, self.prefix.trim_end_matches('/')].concat()
    }

    /// Whether a request costs a trip over a network.
    pub fn is_remote(&self) -> bool {
        self.store.reach == Reach::Remote
    }

    /// Whether the first name of a listing was the first at one moment. Other listings take several steps,
    /// between which objects come and go.
    pub fn lists_in_order(&self) -> bool {
        self.store.backend.lists_in_order()
    }

    pub fn cache_budget_bytes(&self) -> u64 {
        self.store.caches.first.budget_bytes
    }

    /// The same folder with an empty cache of its own, for a reader that must see what is really stored.
    pub fn with_own_cache(&self, budget_bytes: u64) -> Self {
        let mut store = Store::clone(&self.store);
        store.caches = Caches {
            first: Arc::new(Cache::new(budget_bytes, &store.metrics)),
            second: None,
        };
        Self {
            store: Arc::new(store),
            prefix: self.prefix.clone(),
        }
    }

    pub fn child(&self, name: &str) -> Self {
        Self::new(self.store.clone(), [&self.prefix, name].concat())
    }

    pub fn object(&self, name: &str) -> Object {
        Object::new(self.store.clone(), &self.prefix, name)
    }

    /// The object that has the folder's own name. A bucket has none.
    pub fn as_object(&self) -> Option<Object> {
        self.prefix
            .strip_suffix('/')
            .map(|path| Object::new(self.store.clone(), "", path))
    }

    /// The first `limit` objects in name order, at any depth, from the subfolder `start` on.
    pub async fn list(&self, start: &str, limit: usize) -> Result<Vec<Listed>> {
        let store = &self.store;
        if store.reach == Reach::Local {
            store.metrics.add(Count::Requests, 1);
            return local::list(&self.prefix, start, limit, Files::Whole);
        }
        let found = store
            .request(
                Latency::StoreList,
                store.backend.list(&self.prefix, start, limit),
            )
            .await?;
        store
            .metrics
            .add(Count::Requests, found.len().saturating_sub(1) / PAGE_KEYS);
        Ok(found)
    }

    /// Like [`Self::list`]. On the local disk it may also give a cheap way to tell that the listing still holds.
    pub async fn list_watched(
        &self,
        start: &str,
        limit: usize,
    ) -> Result<(Vec<Listed>, Option<Watch>)> {
        if self.store.reach != Reach::Local {
            return Ok((self.list(start, limit).await?, None));
        }
        self.store.metrics.add(Count::Requests, 1);
        local::list_watched(&self.prefix, start, limit)
    }

    /// The names of the folders in this one.
    pub async fn subfolders(&self) -> Result<Vec<String>> {
        if self.store.reach == Reach::Local {
            return local::subfolders(&self.prefix);
        }
        self.store
            .request(Latency::StoreList, self.store.backend.folders(&self.prefix))
            .await
    }

    /// Every object, and on the local disk also the files of writes that never finished. Those are named
    /// as their object would have been, with `#` and a number after it.
    pub async fn list_everything(&self) -> Result<Vec<Listed>> {
        if self.store.reach != Reach::Local {
            return self.list("", usize::MAX).await;
        }
        let prefix = self.prefix.clone();
        let list = blocking(move || local::list(&prefix, "", usize::MAX, Files::All));
        self.store.request(Latency::StoreList, Box::pin(list)).await
    }

    /// Deletes those of the objects that exist, in any order.
    pub async fn delete_all(&self, names: &[String]) -> Result<()> {
        self.delete_in_groups(names, PAGE_KEYS).await
    }

    /// Like [`Self::delete_all`], but keeps the order where a listing takes several steps and could tell.
    pub async fn delete_in_order(&self, names: &[String]) -> Result<()> {
        let may_group = self.lists_in_order() || self.store.reach == Reach::Local;
        self.delete_in_groups(names, if may_group { PAGE_KEYS } else { 1 })
            .await
    }

    async fn delete_in_groups(&self, names: &[String], group: usize) -> Result<()> {
        for names in names.chunks(group).map(<[_]>::to_vec) {
            let prefix = self.prefix.clone();
            let delete = match self.store.reach {
                Reach::Local => Box::pin(blocking(move || {
                    names
                        .iter()
                        .try_for_each(|name| local::delete(&prefix, name))
                })),
                _ => self
                    .store
                    .backend
                    .delete(names.iter().map(|name| [&*prefix, name].concat()).collect()),
            };
            self.store.request(Latency::StoreDelete, delete).await?;
        }
        Ok(())
    }
}
