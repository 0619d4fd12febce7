//! A second tier in any service: Redis, or a bucket.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use tarn_runtime::{Error, ErrorKind, Result};
use tokio::sync::OnceCell;
use url::Url;

use super::{Place, name_of};
use crate::backend::Part;
use crate::cache::Cache;
use crate::location::Location;
use crate::options::{Options, Storage};
use crate::store::{Caches, Commons, Store};

pub struct Remote {
    location: Location,
    options: Options,
    commons: Arc<Commons>,
    /// Built at first use, so that a session starts while its cache is down.
    store: OnceCell<Store>,
}

/// A cache's URI is often all that a process is given, so unlike a table's it may hold options.
pub fn parse(uri: &str, storage: &Storage) -> Result<(Location, Storage)> {
    if !uri.contains("://") {
        return Ok((Location::parse(uri)?, storage.clone()));
    }
    let (mut url, mut storage) = (Url::parse(uri).map_err(Error::invalid)?, storage.clone());
    storage.options.extend(url.query_pairs().into_owned());
    if let Some(password) = url.password() {
        let user = format!("password={password}&username={}", url.username()).replace('+', "%2B");
        storage.options.extend(
            url::form_urlencoded::parse(user.as_bytes()).into_owned().filter(|(_, value)| !value.is_empty()),
        );
        let _ = (url.set_password(None), url.set_username(""));
    }
    url.set_query(None);
    Ok((Location::parse(url.as_str())?, storage))
}

impl Remote {
    pub fn new(location: Location, storage: &Storage, commons: &Arc<Commons>) -> Result<Self> {
        Ok(Self {
            options: Options::resolve(location.service, storage)?,
            location,
            commons: commons.clone(),
            store: OnceCell::new(),
        })
    }

    async fn find(&self, key: u128) -> Result<(&Store, String)> {
        let build = || {
            let caches = Caches { first: Arc::new(Cache::new(0, &self.commons.metrics)), second: None };
            Store::build(&self.location, self.options.clone(), &self.commons, caches)
        };
        let path = format!("{}/{}", self.location.prefix, name_of(key)).trim_start_matches('/').to_owned();
        Ok((self.store.get_or_try_init(build).await?, path))
    }
}

#[async_trait]
impl Place for Remote {
    async fn get(&self, key: u128) -> Result<Option<Bytes>> {
        let (store, path) = self.find(key).await?;
        match store.uncounted(store.backend.read(&path, Part::Whole)).await {
            Err(error) if error.kind() == ErrorKind::ObjectMissing => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    async fn put(&self, key: u128, bytes: Bytes) -> Result<()> {
        let (store, path) = self.find(key).await?;
        store.uncounted(store.backend.put(&path, vec![bytes])).await
    }
}
