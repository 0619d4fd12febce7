use std::ops::Deref;
use std::sync::Arc;

use crate::cache::Cache;
use crate::client::Client;
use crate::services::Reach;
use crate::tier::SecondTier;

#[derive(Clone)]
pub struct Caches {
    /// In memory.
    pub first: Arc<Cache>,
    /// On a disk or a server, and shared by processes.
    pub second: Option<Arc<SecondTier>>,
}

/// A client, and the caches for what it reads.
#[derive(Clone)]
pub(crate) struct Store {
    client: Client,
    pub caches: Caches,
}

impl Store {
    pub fn new(client: Client, mut caches: Caches) -> Self {
        // The second cache is no quicker than the local disk.
        if client.reach != Reach::Remote {
            caches.second = None;
        }
        Self { client, caches }
    }
}

impl Deref for Store {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
