use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use moka::policy::EvictionPolicy;
use object_store::memory::InMemory;
use tarn_runtime::{Count, Error, Metrics, Result};

use super::Folder;
use super::store::{Caches, Store};
use crate::backend::{Backend, ObjectStore};
use crate::cache::Cache;
use crate::client::Client;
use crate::network::Network;
use crate::options::{Options, Storage};
use crate::services::{Location, Shared, resolve_options, without_secrets};
use crate::tier::SecondTier;

const MAX_STORES: u64 = 256;
const IDLE_EXPIRY: Duration = Duration::from_secs(30 * 60);

#[derive(Clone)]
pub struct StoreLimits {
    pub cache_bytes: u64,
    /// Where the second cache tier is.
    pub second_cache: Option<(String, Storage)>,
    pub second_cache_bytes: u64,
    /// In flight, for each store.
    pub max_requests: usize,
    /// Takes the place of every service, for a simulation.
    pub stand_in: Option<Arc<dyn Backend>>,
}

/// A session's stores and their caches. Each store is built once however many threads race, and is
/// held after its tables close, so that the next open finds it.
pub struct Registry {
    stores: moka::future::Cache<u128, Arc<Store>>,
    shared: Arc<Shared>,
    caches: Caches,
}

impl Registry {
    pub fn new(limits: &StoreLimits, metrics: &Arc<Metrics>) -> Result<Self> {
        let stores = moka::future::Cache::builder()
            .max_capacity(MAX_STORES)
            .eviction_policy(EvictionPolicy::lru())
            .time_to_idle(IDLE_EXPIRY)
            .build();
        let network = Network {
            metrics: metrics.clone(),
            pools: Default::default(),
            max_requests: limits.max_requests,
            is_closed: false.into(),
        };
        let shared = Arc::new(Shared {
            network: Arc::new(network),
            stand_in: limits.stand_in.clone(),
            memory: Arc::new(ObjectStore::unordered(Arc::new(InMemory::new()))),
        });
        let second = |(uri, storage): &(String, Storage)| {
            let tier = SecondTier::new(uri, storage, limits.second_cache_bytes, &shared);
            tier.map(Arc::new)
                .map_err(|error| error.context(format_args!("the cache {}", without_secrets(uri))))
        };
        let second = limits.second_cache.as_ref().map(second).transpose()?;
        Ok(Self {
            stores,
            shared,
            caches: Caches {
                first: Arc::new(Cache::new(limits.cache_bytes, metrics)),
                second,
            },
        })
    }

    pub async fn folder(&self, uri: &str, storage: &Storage) -> Result<Folder> {
        let location = Location::parse(uri)?;
        let options = resolve_options(location.service, storage)?;
        let id = options.store_id(&location.root_uri());
        let build = async { Box::pin(self.build(&location, options)).await };
        Ok(Folder::new(self.store(id, build).await?, location.prefix))
    }

    async fn build(&self, location: &Location, options: Options) -> Result<Store> {
        let client = Client::build(location, options, &self.shared).await?;
        Ok(Store::new(client, self.caches.clone()))
    }

    async fn store(
        &self,
        id: u128,
        build: impl Future<Output = Result<Store>>,
    ) -> Result<Arc<Store>> {
        let entry = self
            .stores
            .entry(id)
            .or_try_insert_with(async { build.await.map(Arc::new) })
            .await;
        let entry = entry.map_err(Arc::<Error>::unwrap_or_clone)?;
        self.shared.network.metrics.add(
            if entry.is_fresh() {
                Count::StoresBuilt
            } else {
                Count::StoreHits
            },
            1,
        );
        Ok(entry.into_value())
    }

    pub async fn gauges(&self) -> [(&'static str, u64); 3] {
        self.stores.run_pending_tasks().await;
        let cache = &self.caches.first;
        [
            ("stores.active", self.stores.entry_count()),
            ("cache.bytes", cache.used_bytes().await),
            ("cache.limit.bytes", cache.budget_bytes),
        ]
    }

    /// Waits until the second tier has all that it is to have.
    pub async fn flush(&self) {
        if let Some(tier) = &self.caches.second {
            tier.flush().await;
        }
    }

    /// Lets go of every store, connection and cached value, and ends all retries.
    pub async fn clear(&self) {
        self.shared.network.is_closed.store(true, Relaxed);
        self.flush().await;
        self.stores.invalidate_all();
        self.stores.run_pending_tasks().await;
        self.shared.network.pools.clear();
        self.caches.first.clear().await;
    }
}

#[cfg(test)]
mod tests {
    use futures::channel::oneshot;
    use futures::future::pending;
    use futures::poll;

    use super::*;

    fn registry() -> Registry {
        let limits = StoreLimits {
            cache_bytes: 0,
            second_cache: None,
            second_cache_bytes: 0,
            max_requests: 1,
            stand_in: None,
        };
        Registry::new(&limits, &Arc::new(Metrics::untimed())).unwrap()
    }

    async fn build(registry: &Registry) -> Result<Store> {
        let location = Location::parse("memory://")?;
        let options = resolve_options(location.service, &Storage::default())?;
        registry.build(&location, options).await
    }

    #[tokio::test]
    async fn a_failed_build_reaches_its_waiters_and_is_not_remembered() {
        let registry = registry();
        let (fail, failure) = oneshot::channel();
        let mut builder = Box::pin(registry.store(1, async { Err(failure.await.unwrap()) }));
        let mut waiter = Box::pin(registry.store(1, build(&registry)));
        assert!(poll!(&mut builder).is_pending() && poll!(&mut waiter).is_pending());

        fail.send(Error::invalid("no route")).unwrap();

        assert_eq!(builder.await.err().unwrap().to_string(), "no route");
        assert_eq!(waiter.await.err().unwrap().to_string(), "no route");
        registry.store(1, build(&registry)).await.unwrap();
        assert_eq!(registry.shared.network.metrics.get(Count::StoresBuilt), 1);
    }

    #[tokio::test]
    async fn a_stalled_build_holds_up_no_other_key_and_strands_nobody_when_cancelled() {
        let registry = registry();
        let mut builder = Box::pin(registry.store(1, pending()));
        let mut waiter = Box::pin(registry.store(1, build(&registry)));
        assert!(poll!(&mut builder).is_pending() && poll!(&mut waiter).is_pending());
        registry.store(2, build(&registry)).await.unwrap();

        drop(builder);

        waiter.await.unwrap();
        assert_eq!(registry.shared.network.metrics.get(Count::StoresBuilt), 2);
    }
}
