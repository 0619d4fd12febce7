//! Turns the options that a caller gave into those of one service, and adds those of the environment.

use std::collections::BTreeMap;

use object_store::ClientConfigKey;
use once_cell::sync::Lazy;
use tarn_runtime::{Error, Result, unknown_name};

use super::{ALL, Reach, Service};
use crate::options::{
    CACHE_IDENTITY, Options, RETRY_TIMEOUT, STALL_TIMEOUT, Storage, TIMEOUT, TRUST_CREATE,
    is_secret,
};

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
const GROUPS: [&[&str]; 2] = [
    &["aws_endpoint", "aws_endpoint_url_s3"],
    &["aws_region", "aws_default_region"],
];

/// For each remote service, by its prefix.
static ENVIRONMENT: Lazy<Vec<(&str, String, String)>> = Lazy::new(|| {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let as_option = |(name, value): (String, String)| {
        let (name, mut remote) = (
            name.to_ascii_lowercase(),
            ALL.iter()
                .filter(|service| service.reach() == Reach::Remote),
        );
        let service = remote.find(|service| name.split('_').next() == Some(service.prefix()))?;
        Some((service.prefix(), service.option(&name)?, value))
    };
    variables
        .filter(|(_, value)| !value.is_empty())
        .filter_map(as_option)
        .collect()
});

/// The options that the environment has for the service with this prefix.
pub(crate) fn environment(prefix: &str) -> impl Iterator<Item = (&str, &str)> {
    let of_service = ENVIRONMENT
        .iter()
        .filter(move |(other, ..)| *other == prefix);
    of_service.map(|(_, name, value)| (name.as_str(), value.as_str()))
}

pub fn resolve_options(service: &dyn Service, storage: &Storage) -> Result<Options> {
    let mut options = parse(service, storage)?;
    fill_in(&mut options, service, environment(service.prefix()));
    Ok(options)
}

fn parse(service: &dyn Service, storage: &Storage) -> Result<Options> {
    let mut values = BTreeMap::new();
    for (spelling, value) in &storage.options {
        let lowercase = spelling.to_ascii_lowercase();
        if let Some(name) = option_of(service, &lowercase) {
            if values
                .insert(name, value.clone())
                .is_some_and(|other| other != *value)
            {
                return Err(Error::invalid(format_args!(
                    "option {spelling:?} is also given under another name"
                )));
            }
        // Options of other services are allowed, so that one map serves a test and production.
        } else if !ALL
            .iter()
            .any(|other| option_of(*other, &lowercase).is_some())
        {
            let known: Vec<String> = ALL
                .iter()
                .flat_map(|service| service.common_options())
                .collect();
            let known = known.iter().map(String::as_str).chain(SHARED_OPTIONS);
            return Err(Error::invalid(unknown_name("option", spelling, known)));
        }
    }
    let credentials = storage
        .credentials
        .clone()
        .filter(|_| service.reach() == Reach::Remote);
    Ok(Options::new(values, credentials))
}

fn fill_in<'a>(
    options: &mut Options,
    service: &dyn Service,
    environment: impl Iterator<Item = (&'a str, &'a str)>,
) {
    let is_given = |group: &&[&str]| group.iter().any(|name| options.has(name));
    let identity = Some(service.identity_options())
        .filter(|group| is_given(group) || options.credentials.is_some());
    let shadowed: Vec<&str> = GROUPS
        .into_iter()
        .filter(is_given)
        .chain(identity)
        .flatten()
        .copied()
        .collect();
    let has_secret = options.secrets().next().is_some();
    for (name, value) in
        environment.filter(|(name, _)| !(shadowed.contains(name) || has_secret && is_secret(name)))
    {
        options.add_from_environment(name, value);
    }
}

fn option_of(service: &dyn Service, spelling: &str) -> Option<String> {
    let shared = || match spelling.parse::<ClientConfigKey>() {
        Ok(key) => Some(key.as_ref().to_owned()),
        Err(_) => SHARED_OPTIONS
            .contains(&spelling)
            .then(|| spelling.to_owned()),
    };
    service
        .option(spelling)
        .or_else(|| shared().filter(|_| service.reach() == Reach::Remote))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::services::Location;

    fn parse(uri: &str, pairs: &[(&str, &str)]) -> Result<Options> {
        let options = pairs
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        super::parse(
            Location::parse(uri)?.service,
            &Storage {
                options,
                credentials: None,
            },
        )
    }

    #[test]
    fn a_misspelt_option_is_named() {
        for (given, meant) in [
            ("aws_endpont", "aws_endpoint"),
            ("webdav_pasword", "webdav_password"),
            ("fsinc", "fsync"),
        ] {
            let error = parse("s3://b", &[(given, "x")]).err().unwrap();
            assert_eq!(
                error.to_string(),
                format!("unknown option {given:?}; did you mean {meant:?}?")
            );
        }
    }

    #[test]
    fn a_bare_name_belongs_to_the_service_of_the_uri_and_those_of_others_are_left_out() {
        let given = [
            ("endpoint", "x"),
            ("timeout", "1s"),
            ("fsync", "false"),
            ("gs_nothing", ""),
        ];
        for (uri, expected) in [
            ("az://c", &["azure_storage_endpoint", "timeout"][..]),
            ("oss://b", &["oss_endpoint", "timeout"]),
            ("/table", &["fsync"]),
        ] {
            assert_eq!(
                parse(uri, &given[..3])
                    .unwrap()
                    .iter()
                    .map(|(name, _)| name)
                    .collect::<Vec<_>>(),
                expected
            );
            assert!(parse(uri, &given).is_err());
        }
    }

    #[test]
    fn the_environment_does_not_mix_with_given_keys_or_endpoints() {
        let mut options =
            parse("s3://b", &[("ACCESS_KEY_ID", "mine"), ("endpoint", "here")]).unwrap();
        let environment = [
            ("aws_session_token", "t"),
            ("aws_profile", "p"),
            ("aws_endpoint_url_s3", "there"),
            ("aws_region", "r"),
        ];
        fill_in(
            &mut options,
            Location::parse("s3://b").unwrap().service,
            environment.into_iter(),
        );
        let all: Vec<_> = options.iter().collect();
        assert_eq!(
            all,
            [
                ("aws_access_key_id", "mine"),
                ("aws_endpoint", "here"),
                ("aws_region", "r")
            ]
        );
    }
}
