use std::sync::Arc;

use async_trait::async_trait;
use object_store::azure::{AzureConfigKey, AzureCredential, MicrosoftAzureBuilder};
use object_store::client::HttpConnector;
use tarn_runtime::{Error, Result};
use url::Url;

use super::{Built, Service, Setup, invalid, owned};
use crate::backend::{ObjectStore, OneLake};
use crate::credentials::{Credentials, Lent};
use crate::options::Options;

const ENDPOINT: &str = "azure_storage_endpoint";
const EMULATOR: &str = "azure_storage_use_emulator";
const ACCOUNT: &str = "azure_storage_account_name";
const FABRIC_DOMAIN: &str = ".fabric.microsoft.com";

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
        owned(&[self.identity_options(), &[ENDPOINT, EMULATOR, ACCOUNT]].concat())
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
        let convert = |given: &Credentials| {
            AzureCredential::BearerToken(given.token.clone().unwrap_or_default())
        };
        let given = setup
            .options
            .iter()
            .filter_map(|(name, value)| Some((name.parse().ok()?, value)));
        let mut builder = given.fold(MicrosoftAzureBuilder::new(), |builder, (key, value)| {
            builder.with_config(key, value)
        });
        let leases = setup.given_leases();
        if let Some(leases) = leases.clone() {
            builder = builder.with_credentials(Arc::new(Lent { leases, convert }));
        }
        let gate = setup.gate.with_signer(leases.clone());
        let client_options = setup.client_options(setup.options.get(ENDPOINT))?;
        // The authority is a container, or CONTAINER@ACCOUNT.dfs.core.windows.net.
        let client = builder
            .with_url(format!("abfs://{}", setup.location.authority))
            .with_client_options(client_options.clone())
            .with_http_connector(gate.clone())
            .build()
            .map_err(invalid)?;
        let one_lake = match one_lake_workspace(setup.options, &setup.location.authority)? {
            Some((account, workspace)) => Some(OneLake {
                account,
                workspace,
                credentials: client.credentials().clone(),
                client: gate.connect(&client_options).map_err(invalid)?,
            }),
            None => None,
        };
        let backend = Arc::new(ObjectStore::ordered(client).on_azure(one_lake));
        Ok(Built {
            backend,
            leases,
            is_trusted: !setup.options.has(ENDPOINT) && !setup.options.has(EMULATOR),
        })
    }
}

/// The account and the container's URL, if the URI or the options name Microsoft Fabric's OneLake.
fn one_lake_workspace(options: &Options, authority: &str) -> Result<Option<(String, Url)>> {
    let (container, host) = authority.split_once('@').unwrap_or((authority, ""));
    let endpoint = options.get(ENDPOINT);
    let is_named =
        host.ends_with(FABRIC_DOMAIN) || endpoint.is_some_and(|url| url.contains(FABRIC_DOMAIN));
    if !is_named && options.flag("azure_use_fabric_endpoint")? != Some(true) {
        return Ok(None);
    }
    let account = host
        .split_once('.')
        .map(|(account, _)| account)
        .or(options.get(ACCOUNT))
        .unwrap_or_default();
    let endpoint = match endpoint {
        Some(given) => given.trim_end_matches('/').to_owned(),
        None if host.is_empty() => format!("https://{account}.blob{FABRIC_DOMAIN}"),
        None => format!("https://{}", host.replace(".dfs.", ".blob.")),
    };
    Ok(Some((
        account.to_owned(),
        format!("{endpoint}/{container}")
            .parse()
            .map_err(Error::invalid)?,
    )))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Storage;
    use crate::services::resolve_options;

    #[test]
    fn one_lake_is_known_by_its_host() {
        let options = resolve_options(&Azure, &Storage::default()).unwrap();
        let url = |authority| {
            one_lake_workspace(&options, authority)
                .unwrap()
                .map(|(_, url)| url.to_string())
        };
        assert_eq!(
            url("sales@onelake.dfs.fabric.microsoft.com").unwrap(),
            "https://onelake.blob.fabric.microsoft.com/sales"
        );
        assert_eq!(url("sales@account.dfs.core.windows.net"), None);
    }
}
