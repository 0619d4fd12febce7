//! A burst of new connections looks its host up once, and spreads over the addresses.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use moka::future::Cache;
use rand::seq::SliceRandom;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

const MAX_HOSTS: u64 = 1024;
/// S3 moves its names between servers within seconds.
const TIME_TO_LIVE: Duration = Duration::from_secs(5);

pub struct CachedDns(Cache<String, Vec<SocketAddr>>);

impl Default for CachedDns {
    fn default() -> Self {
        Self(
            Cache::builder()
                .max_capacity(MAX_HOSTS)
                .time_to_live(TIME_TO_LIVE)
                .build(),
        )
    }
}

impl Resolve for CachedDns {
    fn resolve(&self, host: Name) -> Resolving {
        let hosts = self.0.clone();
        Box::pin(async move {
            let look_up = async {
                io::Result::Ok(tokio::net::lookup_host((host.as_str(), 0)).await?.collect())
            };
            let mut addresses = hosts.try_get_with_by_ref(host.as_str(), look_up).await?;
            addresses.shuffle(&mut rand::rng());
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
