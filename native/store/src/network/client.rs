//! Builds the HTTP client from object_store's options. Its own client hides how far an upload has come, and
//! without that a slow upload can't be told from a stalled one.

use std::sync::Arc;

use object_store::{ClientConfigKey as Key, ClientOptions};
use reqwest::{Certificate, Client, NoProxy, Proxy};
use tarn_runtime::{Error, ErrorKind, Result};

use super::dns::CachedDns;
use super::explain;
use crate::options::{parse_duration, parse_flag};

const USER_AGENT: &str = concat!("tarn/", env!("CARGO_PKG_VERSION"));

/// The client has no limit on a whole request: `transfer.rs` applies the option `timeout`.
pub fn build(options: &ClientOptions, dns: Arc<CachedDns>) -> Result<Client> {
    let settings = Settings(options);
    // The sizes of objects come from Content-Length, which decompression would remove.
    let mut builder = Client::builder()
        .no_gzip()
        .no_brotli()
        .no_zstd()
        .no_deflate()
        .dns_resolver(dns)
        .user_agent(
            settings
                .text(Key::UserAgent)
                .unwrap_or_else(|| USER_AGENT.to_owned()),
        )
        .https_only(!settings.flag(Key::AllowHttp)?)
        .tls_danger_accept_invalid_certs(settings.flag(Key::AllowInvalidCertificates)?)
        .http2_keep_alive_interval(settings.get(Key::Http2KeepAliveInterval, parse_duration)?)
        .http2_keep_alive_while_idle(settings.flag(Key::Http2KeepAliveWhileIdle)?)
        .http2_max_frame_size(settings.get(Key::Http2MaxFrameSize, parse_count)?);
    if let Some(limit) = settings.get(Key::ConnectTimeout, parse_duration)? {
        builder = builder.connect_timeout(limit);
    }
    if let Some(limit) = settings.get(Key::ReadTimeout, parse_duration)? {
        builder = builder.read_timeout(limit);
    }
    if let Some(limit) = settings.get(Key::PoolIdleTimeout, parse_duration)? {
        builder = builder.pool_idle_timeout(limit);
    }
    if let Some(limit) = settings.get(Key::Http2KeepAliveTimeout, parse_duration)? {
        builder = builder.http2_keep_alive_timeout(limit);
    }
    if let Some(count) = settings.get(Key::PoolMaxIdlePerHost, parse_count)? {
        builder = builder.pool_max_idle_per_host(count as usize);
    }
    if settings.flag(Key::Http2Only)? {
        builder = builder.http2_prior_knowledge();
    } else if settings.flag(Key::Http1Only)? {
        builder = builder.http1_only();
    }
    // Without this option, the client takes its proxy from HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
    if let Some(url) = settings.text(Key::ProxyUrl) {
        let excludes = settings
            .text(Key::ProxyExcludes)
            .and_then(|hosts| NoProxy::from_string(&hosts));
        builder = builder.proxy(Proxy::all(url).map_err(invalid)?.no_proxy(excludes));
        if let Some(pem) = settings.text(Key::ProxyCaCertificate) {
            builder =
                builder.tls_certs_merge([Certificate::from_pem(pem.as_bytes()).map_err(invalid)?]);
        }
    }
    if settings.flag(Key::NoSystemCertificates)? {
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(invalid)
}

struct Settings<'a>(&'a ClientOptions);

impl Settings<'_> {
    fn text(&self, key: Key) -> Option<String> {
        self.0.get_config_value(&key)
    }

    fn get<T>(&self, key: Key, parse: fn(&str, &str) -> Result<T>) -> Result<Option<T>> {
        self.text(key)
            .map(|value| parse(key.as_ref(), &value))
            .transpose()
    }

    fn flag(&self, key: Key) -> Result<bool> {
        Ok(self.get(key, parse_flag)?.unwrap_or(false))
    }
}

fn parse_count(name: &str, value: &str) -> Result<u32> {
    value.parse().map_err(|_| {
        Error::invalid(format_args!(
            "option {name:?} is a whole number, not {value:?}"
        ))
    })
}

fn invalid(error: reqwest::Error) -> Error {
    let error = error.without_url();
    explain(
        ErrorKind::InvalidInput,
        &error,
        "the options of the HTTP client are wrong".to_owned(),
    )
}
