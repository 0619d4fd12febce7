//! Storage options in one spelling, with the environment filled in. Equal options share a store.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use object_store::ClientConfigKey;
use once_cell::sync::Lazy;
use sha2::{Digest, Sha256};
use tarn_runtime::{Error, Result, unknown_name};

use crate::CredentialSource;
use crate::services::{self, Reach, Service};

pub(crate) const TRUST_CREATE: &str = "trust_create_if_absent";
pub(crate) const CACHE_IDENTITY: &str = "cache_identity";
pub(crate) const TIMEOUT: &str = "timeout";
pub(crate) const STALL_TIMEOUT: &str = "stall_timeout";
pub(crate) const RETRY_TIMEOUT: &str = "retry_timeout";
/// Beside these, every remote service takes all options of object_store's HTTP client.
const SHARED_OPTIONS: [&str; 8] = [
    TRUST_CREATE,
    CACHE_IDENTITY,
    TIMEOUT,
    STALL_TIMEOUT,
    RETRY_TIMEOUT,
    "allow_http",
    "connect_timeout",
    "proxy_url",
];

/// If the caller gives any option of a group, the environment supplies none of it. The same goes for those that
/// say who the caller is: a token from the environment must not be sent with the caller's keys.
const GROUPS: [&[&str]; 2] =
    [&["aws_endpoint", "aws_endpoint_url_s3"], &["aws_region", "aws_default_region"]];

/// For each remote service, by its prefix.
static ENVIRONMENT: Lazy<Vec<(&str, String, String)>> = Lazy::new(|| {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let as_option = |(name, value): (String, String)| {
        let (name, mut remote) = (
            name.to_ascii_lowercase(),
            services::ALL.iter().filter(|service| service.reach() == Reach::Remote),
        );
        let service = remote.find(|service| name.split('_').next() == Some(service.prefix()))?;
        Some((service.prefix(), service.option(&name)?, value))
    };
    variables.filter(|(_, value)| !value.is_empty()).filter_map(as_option).collect()
});

/// The options that the environment has for the service with this prefix.
pub(crate) fn environment(prefix: &str) -> impl Iterator<Item = (&str, &str)> {
    let of_service = ENVIRONMENT.iter().filter(move |(other, ..)| *other == prefix);
    of_service.map(|(_, name, value)| (name.as_str(), value.as_str()))
}

/// How to reach a store, and as whom.
#[derive(Clone, Default)]
pub struct Storage {
    pub options: Vec<(String, String)>,
    /// In place of any credentials that the options or the environment name.
    pub credentials: Option<Arc<dyn CredentialSource>>,
}

/// Not `Debug`: it holds secrets.
#[derive(Clone)]
pub(crate) struct Options {
    values: BTreeMap<String, String>,
    /// The names of the values that came from the caller, and not from the environment.
    given: BTreeSet<String>,
    pub credentials: Option<Arc<dyn CredentialSource>>,
}

impl Options {
    pub fn resolve(service: &dyn Service, storage: &Storage) -> Result<Self> {
        let mut options = Self::parse(service, storage)?;
        options.fill_in(service, environment(service.prefix()));
        Ok(options)
    }

    fn parse(service: &dyn Service, storage: &Storage) -> Result<Self> {
        let mut values = BTreeMap::new();
        for (spelling, value) in &storage.options {
            let lowercase = spelling.to_ascii_lowercase();
            if let Some(name) = option_of(service, &lowercase) {
                if values.insert(name, value.clone()).is_some_and(|other| other != *value) {
                    return Err(Error::invalid(format_args!(
                        "option {spelling:?} is also given under another name"
                    )));
                }
            // Options of other services are allowed, so that one map serves a test and production.
            } else if !services::ALL.iter().any(|other| option_of(*other, &lowercase).is_some()) {
                let known: Vec<String> =
                    services::ALL.iter().flat_map(|service| service.common_options()).collect();
                let known = known.iter().map(String::as_str).chain(SHARED_OPTIONS);
                return Err(Error::invalid(unknown_name("option", spelling, known)));
            }
        }
        Ok(Self {
            given: values.keys().cloned().collect(),
            values,
            credentials: storage.credentials.clone().filter(|_| service.reach() == Reach::Remote),
        })
    }

    fn fill_in<'a>(&mut self, service: &dyn Service, environment: impl Iterator<Item = (&'a str, &'a str)>) {
        let is_given = |group: &&[&str]| group.iter().any(|name| self.has(name));
        let identity =
            Some(service.identity_options()).filter(|group| is_given(group) || self.credentials.is_some());
        let shadowed: Vec<&str> =
            GROUPS.into_iter().filter(is_given).chain(identity).flatten().copied().collect();
        let has_secret = self.secrets().next().is_some();
        for (name, value) in
            environment.filter(|(name, _)| !(shadowed.contains(name) || has_secret && is_secret(name)))
        {
            self.values.entry(name.to_owned()).or_insert_with(|| value.to_owned());
        }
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
        self.get(name).map(|value| parse_flag(name, value)).transpose()
    }

    pub fn duration(&self, name: &str) -> Result<Option<Duration>> {
        self.get(name).map(|value| parse_duration(name, value)).transpose()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The values that prove who the caller is.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.iter().filter(|(name, _)| is_secret(name)).map(|(_, value)| value)
    }

    pub fn store_id(&self, root_uri: &str) -> u128 {
        let source = self.credentials.as_ref().map(|source| source.name()).unwrap_or_default();
        digest(self.iter().flat_map(|(name, value)| [name, value]).chain([root_uri, &source]))
    }
}

pub(crate) fn parse_flag(name: &str, value: &str) -> Result<bool> {
    match value.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "y" | "on" => Ok(true),
        "false" | "0" | "no" | "n" | "off" => Ok(false),
        _ => Err(Error::invalid(format_args!("option {name:?} is true or false, not {value:?}"))),
    }
}

pub(crate) fn parse_duration(name: &str, value: &str) -> Result<Duration> {
    humantime::parse_duration(value).map_err(|_| {
        Error::invalid(format_args!("option {name:?} is a time such as \"30s\" or \"2 min\", not {value:?}"))
    })
}

fn option_of(service: &dyn Service, spelling: &str) -> Option<String> {
    let shared = || match spelling.parse::<ClientConfigKey>() {
        Ok(key) => Some(key.as_ref().to_owned()),
        Err(_) => SHARED_OPTIONS.contains(&spelling).then(|| spelling.to_owned()),
    };
    service.option(spelling).or_else(|| shared().filter(|_| service.reach() == Reach::Remote))
}

fn is_secret(name: &str) -> bool {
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
    digest.finalize().iter().take(16).fold(0, |id, byte| id << 8 | u128::from(*byte))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::location::Location;

    fn parse(uri: &str, pairs: &[(&str, &str)]) -> Result<Options> {
        let options = pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Options::parse(Location::parse(uri)?.service, &Storage { options, credentials: None })
    }

    #[test]
    fn a_misspelt_option_is_named() {
        for (given, meant) in
            [("aws_endpont", "aws_endpoint"), ("webdav_pasword", "webdav_password"), ("fsinc", "fsync")]
        {
            let error = parse("s3://b", &[(given, "x")]).err().unwrap();
            assert_eq!(error.to_string(), format!("unknown option {given:?}; did you mean {meant:?}?"));
        }
    }

    #[test]
    fn a_bare_name_belongs_to_the_service_of_the_uri_and_those_of_others_are_left_out() {
        let given = [("endpoint", "x"), ("timeout", "1s"), ("fsync", "false"), ("gs_nothing", "")];
        for (uri, expected) in [
            ("az://c", &["azure_storage_endpoint", "timeout"][..]),
            ("oss://b", &["oss_endpoint", "timeout"]),
            ("/table", &["fsync"]),
        ] {
            assert_eq!(parse(uri, &given[..3]).unwrap().values.keys().collect::<Vec<_>>(), expected);
            assert!(parse(uri, &given).is_err());
        }
    }

    #[test]
    fn the_environment_does_not_mix_with_given_keys_or_endpoints() {
        let mut options = parse("s3://b", &[("ACCESS_KEY_ID", "mine"), ("endpoint", "here")]).unwrap();
        let environment = [
            ("aws_session_token", "t"),
            ("aws_profile", "p"),
            ("aws_endpoint_url_s3", "there"),
            ("aws_region", "r"),
        ];
        options.fill_in(Location::parse("s3://b").unwrap().service, environment.into_iter());
        let all: Vec<_> = options.iter().collect();
        assert_eq!(all, [("aws_access_key_id", "mine"), ("aws_endpoint", "here"), ("aws_region", "r")]);
    }
}
