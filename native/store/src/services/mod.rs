//! The services that a URI can name: each one's options, and how to reach it.

mod azure;
mod gcs;
mod local;
mod location;
mod opendal;
mod resolve;
mod s3;
mod web;

use std::sync::Arc;

use async_trait::async_trait;
use object_store::ClientOptions;
use object_store::client::{HttpClient, HttpConnector};
use tarn_runtime::{Error, Result};
use url::Url;

use self::opendal::ThroughOpenDal;
use crate::backend::Backend;
use crate::credentials::Leases;
use crate::network::{Gate, Network, explain};
use crate::options::Options;
pub use local::LOCAL;
pub(crate) use location::Location;
pub use location::without_secrets;
pub(crate) use resolve::resolve_options;

pub const ALL: &[&dyn Service] = &[
    LOCAL,
    &local::Memory,
    &s3::S3,
    &gcs::Gcs,
    &azure::Azure,
    &web::Http(&["http"]),
    &web::Http(&["https"]),
    #[cfg(feature = "cos")]
    &ThroughOpenDal::<::opendal::services::CosConfig>::of_buckets(&["cos"]),
    #[cfg(feature = "obs")]
    &ThroughOpenDal::<::opendal::services::ObsConfig>::of_buckets(&["obs"]),
    #[cfg(feature = "oss")]
    &ThroughOpenDal::<::opendal::services::OssConfig>::of_buckets(&["oss"]),
    #[cfg(feature = "redis")]
    &ThroughOpenDal::<::opendal::services::RedisConfig>::of_hosts(&["redis"], "redis"),
    #[cfg(feature = "webdav")]
    &ThroughOpenDal::<::opendal::services::WebdavConfig>::of_hosts(&["webdav"], "https"),
    #[cfg(feature = "webhdfs")]
    &ThroughOpenDal::<::opendal::services::WebhdfsConfig>::of_hosts(&["webhdfs"], "http"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Local,
    Memory,
    /// A request costs a trip over a network.
    Remote,
}

#[async_trait]
pub trait Service: Sync {
    /// The first is the usual one.
    fn schemes(&self) -> &'static [&'static str];

    fn reach(&self) -> Reach {
        Reach::Remote
    }

    /// What its options begin with, and in capitals its environment variables.
    fn prefix(&self) -> &'static str {
        self.schemes()[0]
    }

    /// The one name for a lowercase spelling of one of its own options.
    fn option(&self, _spelling: &str) -> Option<String> {
        None
    }

    /// For suggestions.
    fn common_options(&self) -> Vec<String> {
        Vec::new()
    }

    /// The options that say who the caller is.
    fn identity_options(&self) -> &'static [&'static str] {
        &[]
    }

    async fn build(&self, setup: &Setup<'_>) -> Result<Built>;
}

/// What all clients of one session share.
pub struct Shared {
    pub network: Arc<Network>,
    /// The objects of `memory://`. They must outlive their client, which expires when it is idle.
    pub memory: Arc<dyn Backend>,
    /// Takes the place of every service, in a simulation.
    pub stand_in: Option<Arc<dyn Backend>>,
}

/// What a service makes its backend from.
pub struct Setup<'a> {
    pub location: &'a Location,
    pub options: &'a Options,
    pub shared: &'a Shared,
    pub gate: Gate,
}

pub struct Built {
    pub backend: Arc<dyn Backend>,
    pub leases: Option<Arc<Leases>>,
    /// Whether its create-if-absent is known to be atomic.
    pub is_trusted: bool,
}

impl Setup<'_> {
    /// For a service at an endpoint that the options may give.
    fn client_options(&self, endpoint: Option<&str>) -> Result<ClientOptions> {
        let mut client = ClientOptions::new();
        match endpoint.map(|endpoint| {
            Url::parse(endpoint)
                .ok()
                .filter(|url| url.password().is_none())
        }) {
            None => {}
            Some(Some(url)) if url.scheme() == "https" => {}
            Some(Some(url)) if url.scheme() == "http" => client = client.with_allow_http(true),
            Some(_) => {
                return Err(Error::invalid(
                    "the endpoint is not an http:// or https:// URL without a password",
                ));
            }
        }
        let given = self
            .options
            .iter()
            .filter_map(|(name, value)| Some((name.parse().ok()?, value)));
        Ok(given.fold(client, |client, (key, value)| {
            client.with_config(key, value)
        }))
    }

    fn client(&self, options: &ClientOptions) -> Result<HttpClient> {
        self.gate.connect(options).map_err(invalid)
    }

    /// Of the caller's own source, if there is one.
    fn given_leases(&self) -> Option<Arc<Leases>> {
        self.options
            .credentials
            .clone()
            .map(|source| Leases::new(source, &self.shared.network.metrics))
    }

    fn ensure_no_source(&self) -> Result<()> {
        match self.options.credentials {
            Some(_) => Err(Error::invalid(
                "a credentials provider serves S3, GCS and Azure, and not this service",
            )),
            None => Ok(()),
        }
    }
}

fn invalid(error: object_store::Error) -> Error {
    explain(
        tarn_runtime::ErrorKind::InvalidInput,
        &error,
        error.to_string(),
    )
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}
