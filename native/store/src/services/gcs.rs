use std::sync::Arc;

use async_trait::async_trait;
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder, GoogleConfigKey};
use tarn_runtime::{Error, Result};

use super::{Built, Service, Setup, invalid, owned};
use crate::backend::ObjectStore;
use crate::credentials::{Credentials, Lent};
use crate::network::causes;

const ENDPOINT: &str = "google_base_url";

pub struct Gcs;

#[async_trait]
impl Service for Gcs {
    fn schemes(&self) -> &'static [&'static str] {
        &["gs"]
    }

    fn prefix(&self) -> &'static str {
        "google"
    }

    fn option(&self, spelling: &str) -> Option<String> {
        Some(
            spelling
                .parse::<GoogleConfigKey>()
                .ok()?
                .as_ref()
                .to_owned(),
        )
    }

    fn common_options(&self) -> Vec<String> {
        owned(
            &[
                self.identity_options(),
                &[ENDPOINT, "google_skip_signature"],
            ]
            .concat(),
        )
    }

    fn identity_options(&self) -> &'static [&'static str] {
        &[
            "google_service_account",
            "google_service_account_key",
            "google_application_credentials",
            "google_bearer_token",
        ]
    }

    async fn build(&self, setup: &Setup<'_>) -> Result<Built> {
        let convert = |given: &Credentials| GcpCredential {
            bearer: given.token.clone().unwrap_or_default(),
        };
        let given = setup
            .options
            .iter()
            .filter_map(|(name, value)| Some((name.parse().ok()?, value)));
        let mut builder = given.fold(GoogleCloudStorageBuilder::new(), |builder, (key, value)| {
            builder.with_config(key, value)
        });
        let leases = setup.given_leases();
        if let Some(leases) = leases.clone() {
            builder = builder.with_credentials(Arc::new(Lent { leases, convert }));
        }
        let client = builder
            .with_bucket_name(&setup.location.authority)
            .with_client_options(setup.client_options(setup.options.get(ENDPOINT))?)
            .with_http_connector(setup.gate.with_signer(leases.clone()))
            .build()
            .map_err(explain_credentials)?;
        Ok(Built {
            backend: Arc::new(ObjectStore::ordered(client)),
            leases,
            is_trusted: !setup.options.has(ENDPOINT),
        })
    }
}

/// object_store reports a kind of credentials file that it does not know as an error of its JSON parser.
fn explain_credentials(error: object_store::Error) -> Error {
    let is_unknown_kind = causes(&error)
        .filter_map(|cause| cause.downcast_ref::<serde_json::Error>())
        .any(|json| json.to_string().starts_with("unknown variant"));
    if !is_unknown_kind {
        return invalid(error);
    }
    invalid(error).context(
        "Google's credentials file must hold a service account's key or a user's login; \
         for another kind, such as external_account, give a CredentialsProvider of bearer tokens",
    )
}
