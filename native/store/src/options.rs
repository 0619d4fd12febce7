//! The options of a store. Callers who give equal options share one client.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tarn_runtime::{Error, Result};

use crate::credentials::CredentialSource;

pub(crate) const TRUST_CREATE: &str = "trust_create_if_absent";
pub(crate) const CACHE_IDENTITY: &str = "cache_identity";
pub(crate) const TIMEOUT: &str = "timeout";
pub(crate) const STALL_TIMEOUT: &str = "stall_timeout";
pub(crate) const RETRY_TIMEOUT: &str = "retry_timeout";
/// How to reach a store, and as whom.
#[derive(Clone, Default)]
pub struct Storage {
    pub options: Vec<(String, String)>,
    /// In place of any credentials that the options or the environment name.
    pub credentials: Option<Arc<dyn CredentialSource>>,
}

/// A [`Storage`] with each option under its one name, and with the environment's added. Not `Debug`: it holds secrets.
#[derive(Clone)]
pub(crate) struct Options {
    values: BTreeMap<String, String>,
    /// The names of the values that came from the caller, and not from the environment.
    given: BTreeSet<String>,
    pub credentials: Option<Arc<dyn CredentialSource>>,
}

impl Options {
    pub fn new(
        given: BTreeMap<String, String>,
        credentials: Option<Arc<dyn CredentialSource>>,
    ) -> Self {
        Self {
            given: given.keys().cloned().collect(),
            values: given,
            credentials,
        }
    }

    /// An option that the caller gave keeps its value.
    pub fn add_from_environment(&mut self, name: &str, value: &str) {
        self.values
            .entry(name.to_owned())
            .or_insert_with(|| value.to_owned());
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub fn is_given(&self, name: &str) -> bool {
        self.given.contains(name)
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.get(name)
            .map(|value| parse_flag(name, value))
            .transpose()
    }

    pub fn duration(&self, name: &str) -> Result<Option<Duration>> {
        self.get(name)
            .map(|value| parse_duration(name, value))
            .transpose()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The values that prove who the caller is.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.iter()
            .filter(|(name, _)| is_secret(name))
            .map(|(_, value)| value)
    }

    pub fn store_id(&self, root_uri: &str) -> u128 {
        let source = self
            .credentials
            .as_ref()
            .map(|source| source.name())
            .unwrap_or_default();
        digest(
            self.iter()
                .flat_map(|(name, value)| [name, value])
                .chain([root_uri, &source]),
        )
    }
}

pub(crate) fn parse_flag(name: &str, value: &str) -> Result<bool> {
    match value.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "y" | "on" => Ok(true),
        "false" | "0" | "no" | "n" | "off" => Ok(false),
        _ => Err(Error::invalid(format_args!(
            "option {name:?} is true or false, not {value:?}"
        ))),
    }
}

pub(crate) fn parse_duration(name: &str, value: &str) -> Result<Duration> {
    humantime::parse_duration(value).map_err(|_| {
        Error::invalid(format_args!(
            "option {name:?} is a time such as \"30s\" or \"2 min\", not {value:?}"
        ))
    })
}

pub(crate) fn is_secret(name: &str) -> bool {
    [
        "secret_access_key",
        "_secret",
        "secret_key",
        "account_key",
        "sas_key",
        "_token",
        "_password",
        "_delegation",
    ]
    .iter()
    .any(|ending| name.ends_with(ending))
}

/// A cryptographic one, so that no principal can pick options that land on another's store or cache.
pub(crate) fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> u128 {
    let mut digest = Sha256::new();
    for text in texts {
        digest.update((text.len() as u64).to_le_bytes());
        digest.update(text);
    }
    digest
        .finalize()
        .iter()
        .take(16)
        .fold(0, |id, byte| id << 8 | u128::from(*byte))
}
