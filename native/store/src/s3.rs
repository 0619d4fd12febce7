//! Builds S3 clients, on connection pools that stores with equal client settings share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::client::{HttpClient, HttpConnector, ReqwestConnector};
use object_store::{BackoffConfig, ClientConfigKey, ClientOptions, RetryConfig};
use parking_lot::Mutex;
use tarn_runtime::{Error, ErrorKind, Result};
use url::Url;

use crate::options::{METADATA_DISABLED, Options};

const MAX_POOLS: usize = 64;

const RETRY: RetryConfig = RetryConfig {
    backoff: BackoffConfig {
        init_backoff: Duration::from_millis(25),
        max_backoff: Duration::from_secs(4),
        base: 3.0,
    },
    max_retries: 6,
    retry_timeout: Duration::from_secs(60),
};

/// Each set of options names a source of credentials other than the instance metadata service.
const CREDENTIAL_SOURCES: [&[&str]; 5] = [
    &["aws_access_key_id"],
    &["aws_secret_access_key"],
    &["aws_web_identity_token_file", "aws_role_arn"],
    &["aws_container_credentials_relative_uri"],
    &["aws_container_credentials_full_uri", "aws_container_authorization_token_file"],
];

pub(crate) fn build(bucket: &str, options: &Options, pools: &ConnectionPools) -> Result<AmazonS3> {
    let has_credentials = CREDENTIAL_SOURCES.iter().any(|source| source.iter().all(|name| options.has(name)));
    let is_anonymous = options.flag("aws_skip_signature")? == Some(true);
    // object_store ignores this variable, and would call the metadata address.
    if !has_credentials && !is_anonymous && options.flag(METADATA_DISABLED)? == Some(true) {
        return Err(ErrorKind::AccessDenied.error(
            "no credentials, and instance metadata is disabled; give aws_access_key_id and aws_secret_access_key",
        ));
    }

    let mut builder = AmazonS3Builder::new().with_retry(RETRY).with_http_connector(pools.clone());
    if has_plain_endpoint(options)? {
        builder = builder.with_allow_http(true);
        if options.has("aws_access_key_id") && !options.has("proxy_url") {
            // Nothing will speak TLS, and loading root certificates is most of a cold open.
            builder =
                builder.with_config(AmazonS3ConfigKey::Client(ClientConfigKey::NoSystemCertificates), "true");
        }
    }
    for (name, value) in options.iter() {
        if let Ok(key) = name.parse() {
            builder = builder.with_config(key, value);
        }
    }
    builder.with_bucket_name(bucket).build().map_err(Error::invalid)
}

fn has_plain_endpoint(options: &Options) -> Result<bool> {
    let Some(endpoint) = options.get("aws_endpoint_url_s3").or(options.get("aws_endpoint")) else {
        return Ok(false);
    };
    match Url::parse(endpoint).as_ref().map(Url::scheme) {
        Ok("http") => Ok(true),
        Ok("https") => Ok(false),
        _ => Err(Error::invalid(format_args!("the endpoint {endpoint:?} is not an http:// or https:// URL"))),
    }
}

#[derive(Clone, Default)]
pub(crate) struct ConnectionPools(Arc<Mutex<HashMap<String, HttpClient>>>);

impl ConnectionPools {
    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl std::fmt::Debug for ConnectionPools {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("ConnectionPools")
    }
}

impl HttpConnector for ConnectionPools {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        // `ClientOptions` has neither `Eq` nor `Hash`, and its `Debug` shows every setting.
        let settings = format!("{options:?}");
        if let Some(client) = self.0.lock().get(&settings) {
            return Ok(client.clone());
        }
        let client = ReqwestConnector::default().connect(options)?;
        let mut pools = self.0.lock();
        if pools.len() >= MAX_POOLS {
            pools.clear();
        }
        Ok(pools.entry(settings).or_insert(client).clone())
    }
}
