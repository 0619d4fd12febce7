use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore};
use tarn_runtime::{Error, ErrorKind, Result, blocking};

use crate::cache::Cache;
use crate::error::translate;
use crate::local::Files;
use crate::store::Store;
use crate::{Object, local};

/// The most keys that S3 gives in one answer.
const PAGE_KEYS: usize = 1000;

/// A prefix in a store.
#[derive(Clone)]
pub struct Folder {
    store: Arc<Store>,
    /// Empty, or ends in a slash.
    prefix: Arc<str>,
}

/// Equal for one prefix reached with the same options and credentials.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FolderId(u128, Arc<str>);

#[derive(Clone, Debug)]
pub struct Listed {
    /// Relative to the folder that was listed.
    pub name: String,
    pub size: u64,
    /// Absent where the store has none that surely changes with the content.
    pub etag: Option<String>,
}

impl Folder {
    pub(crate) fn new(store: Arc<Store>, mut prefix: String) -> Self {
        if !prefix.is_empty() {
            prefix.push('/');
        }
        Self { store, prefix: prefix.into() }
    }

    pub fn id(&self) -> FolderId {
        FolderId(self.store.id, self.prefix.clone())
    }

    pub fn uri(&self) -> String {
        self.store.service.root_uri() + self.prefix.trim_end_matches('/')
    }

    /// Whether a request costs a trip over a network.
    pub fn is_remote(&self) -> bool {
        self.store.is_remote()
    }

    pub fn cache_budget_bytes(&self) -> u64 {
        self.store.cache.budget_bytes
    }

    /// The same folder with an empty cache of its own, for a reader that must see what is really stored.
    pub fn with_own_cache(&self, budget_bytes: u64) -> Self {
        let store = Store { cache: Arc::new(Cache::new(budget_bytes)), ..Store::clone(&self.store) };
        Self { store: Arc::new(store), prefix: self.prefix.clone() }
    }

    pub fn child(&self, name: &str) -> Self {
        Self::new(self.store.clone(), [&self.prefix, name].concat())
    }

    pub fn object(&self, name: &str) -> Object {
        Object::new(self.store.clone(), &self.prefix, name)
    }

    /// The first `limit` objects in name order, at any depth, from the subfolder `start` on.
    pub async fn list(&self, start: &str, limit: usize) -> Result<Vec<Listed>> {
        if let Some(ordered) = &self.store.ordered {
            return self.list_pages(ordered.as_ref(), start, limit).await;
        }
        self.store.traffic().requests.add(1);
        if self.store.is_local() {
            return local::list(&self.prefix, start, limit, Files::Whole);
        }
        let prefix = Path::parse(&*self.prefix).map_err(Error::invalid)?;
        let all = self.store.objects.list(Some(&prefix)).map_ok(|meta| self.listed(meta));
        let mut all: Vec<Listed> = all.try_collect().await.map_err(translate)?;
        all.retain(|listed| listed.name.as_str() >= start);
        all.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        all.truncate(limit);
        Ok(all)
    }

    /// Every object, and on the local disk also the files of writes that never finished. Those are named
    /// as their object would have been, with `#` and a number after it.
    pub async fn list_everything(&self) -> Result<Vec<Listed>> {
        if !self.store.is_local() {
            return self.list("", usize::MAX).await;
        }
        self.store.traffic().requests.add(1);
        let prefix = self.prefix.clone();
        blocking(move || local::list(&prefix, "", usize::MAX, Files::All)).await
    }

    /// Deletes those of the objects that exist. The local disk keeps their order.
    pub async fn delete_all(&self, names: Vec<String>) -> Result<()> {
        if self.store.is_local() {
            self.store.traffic().requests.add(names.len());
            let prefix = self.prefix.clone();
            return blocking(move || names.iter().try_for_each(|name| local::delete(&prefix, name))).await;
        }
        self.store.traffic().requests.add(names.len().div_ceil(PAGE_KEYS));
        let paths = names.iter().map(|name| self.object(name).location()).collect::<Result<Vec<_>>>()?;
        let mut outcomes = self.store.objects.delete_stream(stream::iter(paths).map(Ok).boxed());
        while let Some(outcome) = outcomes.next().await {
            match outcome.map_err(translate) {
                Err(error) if error.kind() != ErrorKind::ObjectMissing => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    async fn list_pages(
        &self,
        store: &dyn PaginatedListStore,
        start: &str,
        limit: usize,
    ) -> Result<Vec<Listed>> {
        let mut found = Vec::new();
        let mut offset = (!start.is_empty()).then(|| [&self.prefix, start].concat());
        let mut page_token = None;
        loop {
            self.store.traffic().requests.add(1);
            let max_keys = Some(PAGE_KEYS.min(limit - found.len()));
            let options =
                PaginatedListOptions { offset: offset.take(), max_keys, page_token, ..Default::default() };
            let page = store.list_paginated(Some(&self.prefix), options).await.map_err(translate)?;
            found.extend(page.result.objects.into_iter().map(|meta| self.listed(meta)));
            page_token = page.page_token;
            if page_token.is_none() || found.len() >= limit {
                return Ok(found);
            }
        }
    }

    fn listed(&self, meta: ObjectMeta) -> Listed {
        let name = meta.location.as_ref().strip_prefix(&*self.prefix).unwrap_or_default();
        Listed { name: name.to_owned(), size: meta.size, etag: meta.e_tag }
    }
}
