//! Any service of OpenDAL's. Its options are the fields of its configuration, with or without `SCHEME_` before.

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use opendal::{Configurator, Operator};
use tarn_runtime::Result;

use super::{Built, Service, Setup};
use crate::backend::OpenDal;

pub struct ThroughOpenDal<Config> {
    schemes: &'static [&'static str],
    /// `None` if a URI names a bucket. Otherwise it names a host, and this is how to reach it by default.
    protocol: Option<&'static str>,
    config: PhantomData<fn() -> Config>,
}

impl<Config: Configurator + Default> ThroughOpenDal<Config> {
    pub const fn of_buckets(schemes: &'static [&'static str]) -> Self {
        Self {
            schemes,
            protocol: None,
            config: PhantomData,
        }
    }

    pub const fn of_hosts(schemes: &'static [&'static str], protocol: &'static str) -> Self {
        Self {
            schemes,
            protocol: Some(protocol),
            config: PhantomData,
        }
    }

    fn field<'a>(&self, option: &'a str) -> Option<&'a str> {
        option.strip_prefix(self.prefix())?.strip_prefix('_')
    }
}

#[async_trait]
impl<Config: Configurator + Default> Service for ThroughOpenDal<Config> {
    fn schemes(&self) -> &'static [&'static str] {
        self.schemes
    }

    fn option(&self, spelling: &str) -> Option<String> {
        let field = self.field(spelling).unwrap_or(spelling);
        self.common_options()
            .into_iter()
            .find(|option| self.field(option) == Some(field))
    }

    fn common_options(&self) -> Vec<String> {
        let config = serde_json::to_value(Config::default()).unwrap_or_default();
        let fields = config
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.keys());
        // The URI has these two.
        fields
            .filter(|field| !["bucket", "root"].contains(&field.as_str()))
            .map(|field| format!("{}_{field}", self.prefix()))
            .collect()
    }

    async fn build(&self, setup: &Setup<'_>) -> Result<Built> {
        setup.ensure_no_source()?;
        let given = setup
            .options
            .iter()
            .filter_map(|(name, value)| Some((self.field(name)?.to_owned(), value.to_owned())));
        let mut config: std::collections::HashMap<String, String> = given.collect();
        let authority = &setup.location.authority;
        match self.protocol {
            Some(protocol) => config
                .entry("endpoint".into())
                .or_insert_with(|| format!("{protocol}://{authority}")),
            None => config
                .entry("bucket".into())
                .or_insert_with(|| authority.clone()),
        };
        let endpoint = config
            .get("endpoint")
            .map(String::as_str)
            .filter(|endpoint| endpoint.starts_with("http"));
        let client = setup.client(&setup.client_options(endpoint)?)?;
        let backend = OpenDal::new(
            Config::from_iter(config).and_then(Operator::from_config),
            client,
        )?;
        let backend = Arc::new(if self.protocol.is_none() {
            backend.flat()
        } else {
            backend
        });
        Ok(Built {
            backend,
            leases: None,
            is_trusted: false,
        })
    }
}
