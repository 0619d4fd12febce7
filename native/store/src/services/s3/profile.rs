//! The credentials of a profile in AWS's config and credentials files. reqsign has each kind of source, but its
//! own chain of roles can only start from keys or single sign-on, and it hides why a source failed.

use std::io;

use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, Credential, ECSCredentialProvider, EnvCredentialProvider,
    ProcessCredentialProvider, Profile, ProfileCredentialProvider, RequestSigner,
    SSOCredentialProvider, SharedConfig, StaticCredentialProvider,
};
use reqsign_core::{Context, Error, ProvideCredential, Result, Signer};
use tarn_runtime::unknown_name;

use super::credentials::{instance_metadata, sts_region, web_identity};

const DEFAULT_PROFILE: &str = "default";
const SSO_SETTINGS: [&str; 4] = [
    "sso_session",
    "sso_start_url",
    "sso_account_id",
    "sso_role_name",
];
const OTHER_CREDENTIAL_SETTINGS: [&str; 8] = [
    "aws_access_key_id",
    "aws_secret_access_key",
    "credential_process",
    "role_arn",
    "source_profile",
    "credential_source",
    "web_identity_token_file",
    "login_session",
];
/// A longer chain of `source_profile` is taken for a circle.
const MAX_ROLES: usize = 8;

/// Whether the profile says who the caller is, even in part. Otherwise it only has settings such as a region.
pub fn names_credentials(profile: &Profile) -> bool {
    SSO_SETTINGS
        .iter()
        .chain(&OTHER_CREDENTIAL_SETTINGS)
        .any(|setting| profile.get(setting).is_some())
}

/// To reqsign a missing profile, or a file that can't be read, is an empty profile.
pub fn ensure_exists(context: &Context, name: &str) -> tarn_runtime::Result<()> {
    let mut known = vec![DEFAULT_PROFILE.to_owned()];
    let mut paths = Vec::new();
    for (variable, usual_path, section_prefix) in [
        ("AWS_CONFIG_FILE", "~/.aws/config", "profile "),
        ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", ""),
    ] {
        let path = context
            .env_var(variable)
            .unwrap_or_else(|| usual_path.to_owned());
        let path = context.expand_home_dir(&path).unwrap_or(path);
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| tarn_runtime::Error::from(error).context(&path))?,
        };
        let sections = text
            .lines()
            .filter_map(|line| Some(line.trim().strip_prefix('[')?.split_once(']')?.0));
        known.extend(
            sections.filter_map(|section| {
                Some(section.trim().strip_prefix(section_prefix)?.to_owned())
            }),
        );
        paths.push(path);
    }
    if known.iter().any(|other| other == name) {
        return Ok(());
    }
    let unknown = unknown_name("profile", name, known.iter().map(String::as_str));
    let suggestion = unknown
        .rsplit_once("\"; ")
        .map(|(_, nearest)| format!("; {nearest}"))
        .unwrap_or_default();
    let paths = paths.join(" or ");
    Err(tarn_runtime::Error::invalid(format_args!(
        "there is no AWS profile {name:?} in {paths}{suggestion}"
    )))
}

pub struct ProfileProvider {
    pub name: String,
    /// For a `credential_source`.
    pub with_environment: Context,
}

impl ProvideCredential for ProfileProvider {
    type Credential = Credential;

    async fn provide_credential(&self, context: &Context) -> Result<Option<Credential>> {
        let mut profile = load(context, &self.name).await?;
        let region = profile.region().map(str::to_owned);
        // The roles to assume, last first.
        let mut roles = Vec::new();
        let mut credential = loop {
            let Some(role) = profile.get("role_arn") else {
                break own_credential(context, &profile).await?;
            };
            let sources = [
                "web_identity_token_file",
                "credential_source",
                "source_profile",
            ];
            match sources.map(|setting| profile.get(setting)) {
                [Some(token_file), None, None] => {
                    let mut provider =
                        web_identity(context, role.to_owned(), token_file, region.clone());
                    if let Some(name) = profile.get("role_session_name") {
                        provider = provider.with_role_session_name(name.to_owned());
                    }
                    break provider.provide_credential(context).await?;
                }
                [None, Some(source), None] => {
                    roles.push(profile.clone());
                    break self.of_machine(&profile, source).await?;
                }
                [_, None, Some(source)] if roles.len() < MAX_ROLES => {
                    roles.push(profile.clone());
                    if source == profile.name() {
                        break own_credential(context, &profile).await?;
                    }
                    profile = load(context, source).await?;
                }
                [_, None, Some(_)] => {
                    return Err(wrong(&profile, "is in a circle of source_profile"));
                }
                _ => {
                    return Err(wrong(
                        &profile,
                        &format!("needs exactly one of {}", sources.join(", ")),
                    ));
                }
            }
        };
        for role in roles.iter().rev() {
            let source =
                credential.ok_or_else(|| wrong(role, "got no credentials from its source"))?;
            credential = assume(context, role, &source, region.clone()).await?;
        }
        Ok(credential)
    }
}

impl ProfileProvider {
    async fn of_machine(&self, profile: &Profile, source: &str) -> Result<Option<Credential>> {
        let context = &self.with_environment;
        match source {
            "Environment" => {
                EnvCredentialProvider::new()
                    .provide_credential(context)
                    .await
            }
            "EcsContainer" => {
                ECSCredentialProvider::new()
                    .provide_credential(context)
                    .await
            }
            "Ec2InstanceMetadata" => instance_metadata(context).provide_credential(context).await,
            other => {
                let known = ["Environment", "EcsContainer", "Ec2InstanceMetadata"];
                Err(wrong(
                    profile,
                    &format!("has an {}", unknown_name("credential_source", other, known)),
                ))
            }
        }
    }
}

async fn load(context: &Context, name: &str) -> Result<Profile> {
    let profile = SharedConfig::new().with_profile(name).load(context).await?;
    if !names_credentials(&profile) {
        return Err(wrong(&profile, "does not exist, or has no credentials"));
    }
    Ok(profile)
}

/// What the profile has without assuming a role.
async fn own_credential(context: &Context, profile: &Profile) -> Result<Option<Credential>> {
    let has = |setting: &str| profile.get(setting).is_some();
    let name = profile.name();
    if has("aws_access_key_id") && has("aws_secret_access_key") {
        ProfileCredentialProvider::new()
            .with_profile(name)
            .provide_credential(context)
            .await
    } else if SSO_SETTINGS.into_iter().any(has) {
        SSOCredentialProvider::new()
            .with_profile(name)
            .provide_credential(context)
            .await
    } else if let Some(command) = profile.get("credential_process") {
        ProcessCredentialProvider::new()
            .with_command(command)
            .provide_credential(context)
            .await
    } else {
        Err(wrong(
            profile,
            "needs both keys, a role_arn, single sign-on or a credential_process",
        ))
    }
}

async fn assume(
    context: &Context,
    profile: &Profile,
    source: &Credential,
    region: Option<String>,
) -> Result<Option<Credential>> {
    if profile.get("mfa_serial").is_some() {
        return Err(wrong(
            profile,
            "needs an MFA code, which Tarn can't ask for; use a credential_process",
        ));
    }
    let mut keys = StaticCredentialProvider::new(&source.access_key_id, &source.secret_access_key);
    if let Some(token) = &source.session_token {
        keys = keys.with_session_token(token);
    }
    let signing = RequestSigner::new("sts", region.as_deref().unwrap_or("us-east-1"));
    let role = profile.get("role_arn").unwrap_or_default().to_owned();
    let mut provider =
        AssumeRoleCredentialProvider::new(role, Signer::new(context.clone(), keys, signing));
    if let Some(region) = sts_region(context, region) {
        provider = provider.with_region(region).with_regional_sts_endpoint();
    }
    if let Some(name) = profile.get("role_session_name") {
        provider = provider.with_role_session_name(name.to_owned());
    }
    if let Some(id) = profile.get("external_id") {
        provider = provider.with_external_id(id.to_owned());
    }
    if let Some(seconds) = profile.get("duration_seconds") {
        let seconds = seconds
            .parse()
            .map_err(|_| wrong(profile, "has a duration_seconds that is no number"))?;
        provider = provider.with_duration_seconds(seconds);
    }
    provider.provide_credential(context).await
}

fn wrong(profile: &Profile, what: &str) -> Error {
    Error::config_invalid(format!("the profile {:?} {what}", profile.name()))
}

impl std::fmt::Debug for ProfileProvider {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("ProfileProvider")
    }
}
