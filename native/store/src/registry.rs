use std::sync::Arc;
use std::time::Duration;

use moka::policy::EvictionPolicy;
use tarn_runtime::{Error, Result};

use crate::cache::Cache;
use crate::counters::{Counter, StoreStats};
use crate::folder::Folder;
use crate::location::Location;
use crate::options::Options;
use crate::store::{Commons, Store};

const MAX_STORES: u64 = 256;
const IDLE_EXPIRY: Duration = Duration::from_secs(30 * 60);

/// A session's stores and their cache. Each store is built once however many threads race, and is
/// held after its tables close, so that the next open finds it.
pub struct Registry {
    stores: moka::future::Cache<u128, Arc<Store>>,
    commons: Arc<Commons>,
    built: Counter,
    hits: Counter,
}

impl Registry {
    pub fn new(cache_bytes: u64) -> Self {
        let stores = moka::future::Cache::builder()
            .max_capacity(MAX_STORES)
            .eviction_policy(EvictionPolicy::lru())
            .time_to_idle(IDLE_EXPIRY)
            .build();
        let commons = Commons {
            cache: Arc::new(Cache::new(cache_bytes)),
            traffic: Default::default(),
            pools: Default::default(),
            memory: Default::default(),
        };
        Self { stores, commons: Arc::new(commons), built: Counter::default(), hits: Counter::default() }
    }

    pub async fn folder(&self, uri: &str, options: &[(String, String)]) -> Result<Folder> {
        let Location { service, prefix } = Location::parse(uri)?;
        let options = Options::resolve(&service, options)?;
        let id = options.store_id(&service);
        let store = self.store(id, async { Store::build(id, &service, &options, &self.commons) }).await?;
        Ok(Folder::new(store, prefix))
    }

    async fn store(&self, id: u128, build: impl Future<Output = Result<Store>>) -> Result<Arc<Store>> {
        let entry = self.stores.entry(id).or_try_insert_with(async { build.await.map(Arc::new) }).await;
        let entry = entry.map_err(Arc::<Error>::unwrap_or_clone)?;
        if entry.is_fresh() { &self.built } else { &self.hits }.add(1);
        Ok(entry.into_value())
    }

    pub async fn stats(&self) -> StoreStats {
        self.stores.run_pending_tasks().await;
        let Commons { cache, traffic, .. } = &*self.commons;
        StoreStats {
            stores_built: self.built.get(),
            store_hits: self.hits.get(),
            active_stores: self.stores.entry_count(),
            requests: traffic.requests.get(),
            bytes_read: traffic.bytes_read.get(),
            bytes_written: traffic.bytes_written.get(),
            cache_hits: cache.hits.get(),
            cache_misses: cache.misses.get(),
            cache_bytes: cache.used_bytes().await,
        }
    }

    /// Lets go of every store, connection and cached value.
    pub async fn clear(&self) {
        self.stores.invalidate_all();
        self.stores.run_pending_tasks().await;
        self.commons.pools.clear();
        self.commons.cache.clear().await;
    }
}

#[cfg(test)]
mod tests {
    use futures::channel::oneshot;
    use futures::future::pending;
    use futures::poll;

    use super::*;
    use crate::location::Service;

    async fn build(registry: &Registry) -> Result<Store> {
        Store::build(0, &Service::Memory, &Options::resolve(&Service::Memory, &[])?, &registry.commons)
    }

    #[tokio::test]
    async fn a_failed_build_reaches_its_waiters_and_is_not_remembered() {
        let registry = Registry::new(0);
        let (fail, failure) = oneshot::channel();
        let mut builder = Box::pin(registry.store(1, async { Err(failure.await.unwrap()) }));
        let mut waiter = Box::pin(registry.store(1, build(&registry)));
        assert!(poll!(&mut builder).is_pending() && poll!(&mut waiter).is_pending());

        fail.send(Error::invalid("no route")).unwrap();

        assert_eq!(builder.await.err().unwrap().to_string(), "no route");
        assert_eq!(waiter.await.err().unwrap().to_string(), "no route");
        registry.store(1, build(&registry)).await.unwrap();
        assert_eq!(registry.stats().await.stores_built, 1);
    }

    #[tokio::test]
    async fn a_stalled_build_holds_up_no_other_key_and_strands_nobody_when_cancelled() {
        let registry = Registry::new(0);
        let mut builder = Box::pin(registry.store(1, pending()));
        let mut waiter = Box::pin(registry.store(1, build(&registry)));
        assert!(poll!(&mut builder).is_pending() && poll!(&mut waiter).is_pending());
        registry.store(2, build(&registry)).await.unwrap();

        drop(builder);

        waiter.await.unwrap();
        assert_eq!(registry.stats().await.stores_built, 2);
    }

    #[tokio::test]
    async fn without_credentials_the_metadata_service_can_be_ruled_out() {
        // Were the guard to fail, the client would still only be pointed at loopback.
        let options = [
            ("aws_ec2_metadata_disabled", "true"),
            ("aws_endpoint", "http://127.0.0.1:1"),
            ("aws_metadata_endpoint", "http://127.0.0.1:1"),
            // Keeps keys in the environment out of the test.
            ("aws_session_token", "unused"),
        ];
        let options = options.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let error = Registry::new(0).folder("s3://bucket/table", &options).await.err().unwrap();
        assert!(error.to_string().starts_with("no credentials"), "{error}");
    }
}
