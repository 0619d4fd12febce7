use std::sync::Arc;

use async_trait::async_trait;
use object_store::azure::{AzureConfigKey, AzureCredential, MicrosoftAzureBuilder};
use tarn_runtime::Result;

use super::{Built, Service, Setup, invalid, owned};
use crate::backend::ObjectStore;
use crate::credentials::{Credentials, Lent};
use crate::network::RETRY;

const ENDPOINT: &str = "azure_storage_endpoint";
const EMULATOR: &str = "azure_storage_use_emulator";

pub struct Azure;

#[async_trait]
impl Service for Azure {
    fn schemes(&self) -> &'static [&'static str] {
        &["az", "azure", "abfs", "abfss"]
    }

    fn prefix(&self) -> &'static str {
        "azure"
    }

    fn option(&self, spelling: &str) -> Option<String> {
        Some(spelling.parse::<AzureConfigKey>().ok()?.as_ref().to_owned())
    }

    fn common_options(&self) -> Vec<String> {
        owned(&[self.identity_options(), &[ENDPOINT, EMULATOR, "azure_storage_account_name"]].concat())
    }

    fn identity_options(&self) -> &'static [&'static str] {
        &[
            "azure_storage_account_key",
            "azure_storage_sas_key",
            "azure_storage_token",
            "azure_storage_client_id",
            "azure_storage_client_secret",
            "azure_federated_token_file",
        ]
    }

    async fn build(&self, setup: &Setup<'_>) -> Result<Built> {
        let convert =
            |given: &Credentials| AzureCredential::BearerToken(given.token.clone().unwrap_or_default());
        let given = setup.options.iter().filter_map(|(name, value)| Some((name.parse().ok()?, value)));
        let mut builder =
            given.fold(MicrosoftAzureBuilder::new(), |builder, (key, value)| builder.with_config(key, value));
        let leases = setup.given_leases();
        if let Some(leases) = leases.clone() {
            builder = builder.with_credentials(Arc::new(Lent { leases, convert }));
        }
        // The authority is a container, or CONTAINER@ACCOUNT.dfs.core.windows.net.
        let client = builder
            .with_url(format!("abfs://{}", setup.location.authority))
            .with_client_options(setup.client_options(setup.options.get(ENDPOINT))?)
            .with_http_connector(setup.gate.clone())
            .with_retry(RETRY)
            .build()
            .map_err(invalid)?;
        // Azure may finish a copy after it has answered, and the client does not wait for that.
        let backend = Arc::new(ObjectStore::ordered(client).without_copy());
        Ok(Built {
            backend,
            leases,
            is_trusted: !setup.options.has(ENDPOINT) && !setup.options.has(EMULATOR),
        })
    }
}
