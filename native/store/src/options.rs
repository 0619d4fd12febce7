//! Storage options in one spelling, with the environment filled in. Equal options share a store.

use std::collections::BTreeMap;

use object_store::aws::AmazonS3ConfigKey;
use once_cell::sync::Lazy;
use sha2::{Digest, Sha256};
use tarn_runtime::{Error, Result, unknown_name};

use crate::location::Service;

pub(crate) const FSYNC: &str = "fsync";
pub(crate) const METADATA_DISABLED: &str = "aws_ec2_metadata_disabled";

/// For suggestions only: every name that object_store knows is accepted.
const COMMON_NAMES: [&str; 13] = [
    "allow_http",
    "aws_access_key_id",
    "aws_endpoint",
    "aws_region",
    "aws_secret_access_key",
    "aws_server_side_encryption",
    "aws_session_token",
    "aws_skip_signature",
    "aws_virtual_hosted_style_request",
    "connect_timeout",
    "proxy_url",
    "timeout",
    FSYNC,
];

/// If the caller gives any option of a group, the environment supplies none of it. A token from the
/// environment must not be sent with the caller's keys, nor the keys to the environment's endpoint.
const GROUPS: [&[&str]; 3] = [
    &["aws_access_key_id", "aws_secret_access_key", "aws_session_token", "aws_web_identity_token_file"],
    &["aws_endpoint", "aws_endpoint_url_s3"],
    &["aws_region", "aws_default_region"],
];

static ENVIRONMENT: Lazy<Vec<(String, String)>> = Lazy::new(|| {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty())
        .filter_map(|(name, value)| Some((canonical_name(&name)?, value)))
        .collect()
});

/// Not `Debug`: it holds secrets.
pub(crate) struct Options(BTreeMap<String, String>);

impl Options {
    pub fn resolve(service: &Service, given: &[(String, String)]) -> Result<Self> {
        let mut options = Self::parse(given)?;
        // Options of other services are allowed, so that one map serves a test and production.
        match service {
            Service::Local => options.0.retain(|name, _| name == FSYNC),
            Service::Memory => options.0.clear(),
            Service::S3 { .. } => {
                options.0.remove(FSYNC);
                options.fill_in(&ENVIRONMENT);
            }
        }
        Ok(options)
    }

    fn parse(given: &[(String, String)]) -> Result<Self> {
        let mut options = BTreeMap::new();
        for (spelling, value) in given {
            let name = canonical_name(spelling)
                .ok_or_else(|| Error::invalid(unknown_name("option", spelling, COMMON_NAMES)))?;
            if options.insert(name, value.clone()).is_some_and(|other| other != *value) {
                return Err(Error::invalid(format_args!(
                    "option {spelling:?} is also given under another name"
                )));
            }
        }
        Ok(Self(options))
    }

    fn fill_in(&mut self, environment: &[(String, String)]) {
        let given = GROUPS.iter().filter(|group| group.iter().any(|name| self.has(name)));
        let shadowed: Vec<&str> = given.flat_map(|group| group.iter().copied()).collect();
        for (name, value) in environment {
            if !shadowed.contains(&name.as_str()) {
                self.0.entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        let parse = |value: &str| match value.to_ascii_lowercase().as_str() {
            "true" | "1" | "yes" | "y" | "on" => Ok(true),
            "false" | "0" | "no" | "n" | "off" => Ok(false),
            _ => Err(Error::invalid(format_args!("option {name:?} is true or false, not {value:?}"))),
        };
        self.get(name).map(parse).transpose()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// A cryptographic digest, so that no principal can pick options that land on another's store.
    pub fn store_id(&self, service: &Service) -> u128 {
        let mut digest = Sha256::new();
        let root = service.root_uri();
        for text in self.iter().flat_map(|(name, value)| [name, value]).chain([root.as_str()]) {
            digest.update(text.len().to_le_bytes());
            digest.update(text);
        }
        digest.finalize().iter().take(16).fold(0, |id, byte| id << 8 | u128::from(*byte))
    }
}

fn canonical_name(spelling: &str) -> Option<String> {
    let name = spelling.to_ascii_lowercase();
    if name == FSYNC || name == METADATA_DISABLED {
        return Some(name);
    }
    Some(name.parse::<AmazonS3ConfigKey>().ok()?.as_ref().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
        pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
    }

    #[test]
    fn a_misspelt_option_is_named() {
        let error = Options::parse(&pairs(&[("aws_endpont", "x")])).err().unwrap();
        assert_eq!(error.to_string(), r#"unknown option "aws_endpont"; did you mean "aws_endpoint"?"#);
    }

    #[test]
    fn the_environment_does_not_mix_with_given_keys_or_endpoints() {
        let mut options = Options::parse(&pairs(&[("ACCESS_KEY_ID", "mine"), ("endpoint", "here")])).unwrap();
        options.fill_in(&pairs(&[
            ("aws_session_token", "t"),
            ("aws_endpoint_url_s3", "there"),
            ("aws_region", "r"),
        ]));
        let all: Vec<_> = options.iter().collect();
        assert_eq!(all, [("aws_access_key_id", "mine"), ("aws_endpoint", "here"), ("aws_region", "r")]);
    }
}
