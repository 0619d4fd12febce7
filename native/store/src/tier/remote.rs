//! A second tier in any service: Redis, or a bucket.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use tarn_runtime::{Error, ErrorKind, Result};
use tokio::sync::OnceCell;
use url::Url;

use super::{Place, name_of};
use crate::backend::Part;
use crate::client::Client;
use crate::options::{Options, Storage};
use crate::services::{Location, Shared, resolve_options};

pub struct Remote {
    location: Location,
    options: Options,
    shared: Arc<Shared>,
    /// Built at first use, so that a session starts while its cache is down.
    client: OnceCell<Client>,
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
            url::form_urlencoded::parse(user.as_bytes())
                .into_owned()
                .filter(|(_, value)| !value.is_empty()),
        );
        let _ = (url.set_password(None), url.set_username(""));
    }
    url.set_query(None);
    Ok((Location::parse(url.as_str())?, storage))
}

impl Remote {
    pub fn new(location: Location, storage: &Storage, shared: &Arc<Shared>) -> Result<Self> {
        Ok(Self {
            options: resolve_options(location.service, storage)?,
            location,
            shared: shared.clone(),
            client: OnceCell::new(),
        })
    }

    async fn find(&self, key: u128) -> Result<(&Client, String)> {
        let build = || Client::build(&self.location, self.options.clone(), &self.shared);
        let path = format!("{}/{}", self.location.prefix, name_of(key))
            .trim_start_matches('/')
            .to_owned();
        Ok((self.client.get_or_try_init(build).await?, path))
    }
}

#[async_trait]
impl Place for Remote {
    async fn get(&self, key: u128) -> Result<Option<Bytes>> {
        let (client, path) = self.find(key).await?;
        match client
            .uncounted(client.backend.read(&path, Part::Whole))
            .await
        {
            Err(error) if error.kind() == ErrorKind::ObjectMissing => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    async fn put(&self, key: u128, bytes: Bytes) -> Result<()> {
        let (client, path) = self.find(key).await?;
        client
            .uncounted(client.backend.put(&path, vec![bytes]))
            .await
    }
}
