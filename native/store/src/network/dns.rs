//! A burst of new connections looks its host up once, and spreads over the addresses.

use std::fmt;
use std::io;
use std::net::IpAddr;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use moka::future::Cache;
use object_store::client::{DnsFuture, DnsResolver};
use rand::seq::SliceRandom;

const MAX_HOSTS: u64 = 1024;
/// S3 moves its names between servers within seconds.
const TIME_TO_LIVE: Duration = Duration::from_secs(5);

pub struct CachedDns(AssertUnwindSafe<Cache<String, Vec<IpAddr>>>);

impl Default for CachedDns {
    fn default() -> Self {
        Self(AssertUnwindSafe(Cache::builder().max_capacity(MAX_HOSTS).time_to_live(TIME_TO_LIVE).build()))
    }
}

impl DnsResolver for CachedDns {
    fn resolve(&self, host: &str) -> DnsFuture {
        let (hosts, host) = (self.0.clone(), host.to_owned());
        Box::pin(async move {
            let look_up = async {
                io::Result::Ok(
                    tokio::net::lookup_host((host.as_str(), 0)).await?.map(|found| found.ip()).collect(),
                )
            };
            let mut addresses = hosts.try_get_with_by_ref(&host, look_up).await?;
            addresses.shuffle(&mut rand::rng());
            Ok(addresses)
        })
    }
}

impl fmt::Debug for CachedDns {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("CachedDns")
    }
}
