//! Where S3's credentials come from. The first source that is set up is the only one asked: falling back on
//! another after a failure would go on as someone else, and hide the reason.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use reqsign_aws_v4::{
    AssumeRoleWithWebIdentityCredentialProvider, Credential, ECSCredentialProvider,
    IMDSv2CredentialProvider, Profile, SharedConfig,
};
use reqsign_core::{Context, ProvideCredentialDyn};
use tarn_runtime::{Error, ErrorKind, Result};

use super::context;
use super::profile::{self, ProfileProvider};
use crate::credentials::{CredentialSource, Credentials};
use crate::network::{Network, explain};
use crate::options::Options;
use crate::services::resolve::environment;

/// The options that say who the caller is.
pub const IDENTITY_OPTIONS: [&str; 10] = [
    "aws_access_key_id",
    "aws_secret_access_key",
    "aws_session_token",
    "aws_profile",
    "aws_web_identity_token_file",
    "aws_role_arn",
    "aws_container_credentials_relative_uri",
    "aws_container_credentials_full_uri",
    "aws_container_authorization_token",
    "aws_container_authorization_token_file",
];
const ATTEMPTS: u32 = 3;

pub struct Aws<'a> {
    options: &'a Options,
    context: Context,
}

impl<'a> Aws<'a> {
    pub fn new(options: &'a Options, network: &Arc<Network>) -> Self {
        Self {
            options,
            context: context::context(options, network),
        }
    }

    pub async fn profile(&self) -> Result<Profile> {
        SharedConfig::new()
            .load(&self.context)
            .await
            .map_err(|error| Error::invalid(translate(error)).context("the AWS profile"))
    }

    pub async fn source(&self) -> Result<Arc<dyn CredentialSource>> {
        let get = |name| self.options.get(name).map(str::to_owned);
        match (get("aws_access_key_id"), get("aws_secret_access_key")) {
            (Some(key_id), Some(secret)) => {
                return Ok(Arc::new(Credentials {
                    key_id,
                    secret,
                    token: get("aws_session_token"),
                    expires: None,
                }));
            }
            (None, None) => {}
            _ => {
                return Err(Error::invalid(
                    "aws_access_key_id and aws_secret_access_key go together",
                ));
            }
        }
        if let Some(name) = self.options.get("aws_profile") {
            profile::ensure_exists(&self.context, name)?;
        }
        if let (Some(role), Some(token_file)) =
            (get("aws_role_arn"), get("aws_web_identity_token_file"))
        {
            let region = get("aws_region").or(get("aws_default_region"));
            return Ok(self.named(
                "the web identity",
                web_identity(&self.context, role, &token_file, region),
            ));
        }
        self.ensure_no_half_identity()?;
        let profile = self.profile().await?;
        if profile::names_credentials(&profile) {
            // A profile may send for the environment's own credentials, which naming it has otherwise ruled out.
            let variables = context::variables(environment("aws").chain(self.options.iter()));
            let provider = ProfileProvider {
                name: profile.name().to_owned(),
                with_environment: self.context.clone().with_env(variables),
            };
            return Ok(self.named(&format!("the profile {:?}", profile.name()), provider));
        }
        self.ensure_profile_may_use_the_machine(&profile)?;
        if self.options.has("aws_container_credentials_relative_uri")
            || self.options.has("aws_container_credentials_full_uri")
        {
            return Ok(self.named("the container's role", ECSCredentialProvider::new()));
        }
        if self.options.flag("aws_ec2_metadata_disabled")? == Some(true) {
            return Err(ErrorKind::AccessDenied.error(
                "no credentials, and instance metadata is disabled; give aws_access_key_id and aws_secret_access_key",
            ));
        }
        Ok(self.named(
            "instance metadata, the last place to look",
            instance_metadata(&self.context),
        ))
    }

    /// The next source would take the place of the identity that the caller began to name.
    fn ensure_no_half_identity(&self) -> Result<()> {
        for (given, needed) in [
            ("aws_role_arn", "aws_web_identity_token_file"),
            ("aws_web_identity_token_file", "aws_role_arn"),
            (
                "aws_session_token",
                "aws_access_key_id and aws_secret_access_key",
            ),
        ] {
            if self.options.is_given(given) {
                return Err(Error::invalid(format_args!(
                    "the option {given} needs {needed} too"
                )));
            }
        }
        Ok(())
    }

    /// A profile that only sets a region leaves the identity to the machine, as with AWS's own tools. One in which
    /// nothing can be read is more likely a mistake.
    fn ensure_profile_may_use_the_machine(&self, profile: &Profile) -> Result<()> {
        let Some(name) = self.options.get("aws_profile") else {
            return Ok(());
        };
        if profile.get("region").is_none() {
            return Err(Error::invalid(format_args!(
                "the AWS profile {name:?} has neither credentials nor a region"
            )));
        }
        // Naming the profile has hidden these, and the host's role must not stand in for the pod's.
        let is_hidden = |variable: &&str| {
            *variable != "aws_profile"
                && IDENTITY_OPTIONS.contains(variable)
                && !self.options.has(variable)
        };
        match environment("aws")
            .map(|(variable, _)| variable)
            .find(is_hidden)
        {
            Some(variable) => Err(Error::invalid(format_args!(
                "the AWS profile {name:?} has no credentials, and naming it rules out {}; leave aws_profile out",
                variable.to_ascii_uppercase()
            ))),
            None => Ok(()),
        }
    }

    fn named(
        &self,
        name: &str,
        provider: impl ProvideCredentialDyn<Credential = Credential>,
    ) -> Arc<dyn CredentialSource> {
        Arc::new(Provided {
            name: name.to_owned(),
            provider: Box::new(provider),
            context: self.context.clone(),
        })
    }
}

pub(super) fn web_identity(
    context: &Context,
    role: String,
    token_file: &str,
    region: Option<String>,
) -> AssumeRoleWithWebIdentityCredentialProvider {
    let provider =
        AssumeRoleWithWebIdentityCredentialProvider::with_config(role, token_file.into());
    match sts_region(context, region) {
        Some(region) => provider.with_region(region).with_regional_sts_endpoint(),
        None => provider,
    }
}

/// Without a region the library asks the global token service. That of another's service need not be one of AWS's.
pub(super) fn sts_region(context: &Context, region: Option<String>) -> Option<String> {
    region.filter(|_| context.env_var("AWS_ENDPOINT_URL_STS").is_none())
}

pub(super) fn instance_metadata(context: &Context) -> IMDSv2CredentialProvider {
    match context.env_var("AWS_METADATA_ENDPOINT") {
        Some(endpoint) => IMDSv2CredentialProvider::new().with_endpoint(endpoint),
        None => IMDSv2CredentialProvider::new(),
    }
}

#[async_trait]
impl CredentialSource for Credentials {
    fn name(&self) -> String {
        "the options".to_owned()
    }

    async fn fetch(&self) -> Result<Credentials> {
        Ok(self.clone())
    }
}

struct Provided {
    name: String,
    provider: Box<dyn ProvideCredentialDyn<Credential = Credential>>,
    context: Context,
}

#[async_trait]
impl CredentialSource for Provided {
    fn name(&self) -> String {
        self.name.clone()
    }

    async fn fetch(&self) -> Result<Credentials> {
        let mut outcome = self.provider.provide_credential_dyn(&self.context).await;
        for attempt in 1..ATTEMPTS {
            if outcome
                .as_ref()
                .is_err_and(reqsign_core::Error::is_retryable)
            {
                tokio::time::sleep(Duration::from_millis(50 << attempt).mul_f64(rand::random()))
                    .await;
                outcome = self.provider.provide_credential_dyn(&self.context).await;
            }
        }
        let found = outcome
            .map_err(translate)?
            .ok_or_else(|| Error::invalid("it has none"))?;
        Ok(Credentials {
            key_id: found.access_key_id,
            secret: found.secret_access_key,
            token: found.session_token,
            expires: found.expires_in.map(|time| time.as_system_time()),
        })
    }
}

fn translate(error: reqsign_core::Error) -> Error {
    explain(ErrorKind::AccessDenied, &error, error.to_string())
}
