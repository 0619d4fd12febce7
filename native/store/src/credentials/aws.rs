//! Where S3's credentials come from. The first source that is set up is the only one asked: falling back on
//! another after a failure would go on as someone else, and hide the reason.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use object_store::ClientOptions;
use reqsign_aws_v4::{
    AssumeRoleWithWebIdentityCredentialProvider, Credential, DefaultCredentialProvider,
    ECSCredentialProvider, IMDSv2CredentialProvider, Profile, SharedConfig,
};
use reqsign_core::{
    CommandExecute, CommandOutput, Context, FileRead, HttpSend, ProvideCredentialDyn, StaticEnv,
};
use tarn_runtime::{Error, ErrorKind, Result};

use super::{CredentialSource, Credentials};
use crate::network::explain;
use crate::options::Options;
use crate::store::Commons;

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
const PROFILE_CREDENTIALS: [&str; 5] =
    ["aws_access_key_id", "role_arn", "credential_process", "sso_session", "sso_start_url"];
const ATTEMPTS: u32 = 3;

pub struct Aws<'a> {
    options: &'a Options,
    context: Context,
}

impl<'a> Aws<'a> {
    /// The library sees the options as its environment, and so nothing that they have ruled out.
    pub fn new(options: &'a Options, commons: &Arc<Commons>) -> Self {
        let envs: HashMap<_, _> =
            options.iter().map(|(name, value)| (name.to_uppercase(), value.to_owned())).collect();
        let sender =
            Sender { commons: commons.clone(), sts: options.get("aws_endpoint_url_sts").map(str::to_owned) };
        let context = Context::new().with_env(StaticEnv { home_dir: std::env::home_dir(), envs });
        Self {
            options,
            context: context.with_file_read(Machine).with_command_execute(Machine).with_http_send(sender),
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
            _ => return Err(Error::invalid("aws_access_key_id and aws_secret_access_key go together")),
        }
        if let (Some(role), Some(token_file)) = (get("aws_role_arn"), get("aws_web_identity_token_file")) {
            let provider = AssumeRoleWithWebIdentityCredentialProvider::with_config(role, token_file.into());
            // Without a region it asks the global token service. Another's region need not be one of AWS's.
            let region = get("aws_region").or(get("aws_default_region"));
            let provider = match region.filter(|_| !self.options.has("aws_endpoint_url_sts")) {
                Some(region) => provider.with_region(region).with_regional_sts_endpoint(),
                None => provider,
            };
            return Ok(self.named("the web identity", provider));
        }
        let profile = self.profile().await?;
        if PROFILE_CREDENTIALS.iter().any(|name| profile.get(name).is_some()) {
            let provider =
                DefaultCredentialProvider::builder().no_env().no_web_identity().no_ecs().no_imds().build();
            return Ok(self.named(&format!("the profile {:?}", profile.name()), provider));
        }
        if self.options.has("aws_profile") && profile.region().is_none() {
            return Err(Error::invalid(format_args!("there is no AWS profile {:?}", profile.name())));
        }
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
        let metadata = get("aws_metadata_endpoint")
            .into_iter()
            .fold(IMDSv2CredentialProvider::new(), |imds, at| imds.with_endpoint(at));
        Ok(self.named("instance metadata, the last place to look", metadata))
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
            if outcome.as_ref().is_err_and(reqsign_core::Error::is_retryable) {
                tokio::time::sleep(Duration::from_millis(50 << attempt).mul_f64(rand::random())).await;
                outcome = self.provider.provide_credential_dyn(&self.context).await;
            }
        }
        let found = outcome.map_err(translate)?.ok_or_else(|| Error::invalid("it has none"))?;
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

fn failed(error: impl std::error::Error + Send + Sync + 'static) -> reqsign_core::Error {
    reqsign_core::Error::unexpected(error.to_string()).with_source(error)
}

#[derive(Debug)]
struct Machine;

impl FileRead for Machine {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        std::fs::read(path).map_err(failed)
    }
}

/// For a profile's `credential_process`.
impl CommandExecute for Machine {
    async fn command_execute<'a>(
        &'a self,
        program: &'a str,
        arguments: &'a [&'a str],
    ) -> reqsign_core::Result<CommandOutput> {
        let output = tokio::process::Command::new(program)
            .args(arguments)
            .kill_on_drop(true)
            .output()
            .await
            .map_err(failed)?;
        Ok(CommandOutput {
            status: output.status.code().unwrap_or(-1),
            stdout: output.stdout,
            stderr: output.stderr,
        })
    }
}

struct Sender {
    commons: Arc<Commons>,
    /// In place of AWS's token service.
    sts: Option<String>,
}

impl HttpSend for Sender {
    async fn http_send(
        &self,
        mut request: http::Request<Bytes>,
    ) -> reqsign_core::Result<http::Response<Bytes>> {
        if let Some(sts) =
            self.sts.as_ref().filter(|_| request.uri().host().is_some_and(|host| host.starts_with("sts.")))
        {
            let rest = request.uri().path_and_query().map_or("/", |rest| rest.as_str());
            *request.uri_mut() = [sts.trim_end_matches('/'), rest].concat().parse().map_err(failed)?;
        }
        // Off AWS, nothing answers at the metadata address.
        let options = ClientOptions::new().with_allow_http(true).with_connect_timeout(Duration::from_secs(1));
        let client =
            self.commons.pools.client(&options.with_timeout(Duration::from_secs(8))).map_err(failed)?;
        let (head, body) = client.execute(request.map(Into::into)).await.map_err(failed)?.into_parts();
        Ok(http::Response::from_parts(head, body.bytes().await.map_err(failed)?))
    }
}

impl std::fmt::Debug for Sender {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Sender")
    }
}
