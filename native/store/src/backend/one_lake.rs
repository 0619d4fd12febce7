//! Microsoft Fabric's OneLake has Azure's interface without its batches, and object_store deletes only in batches.

use http::StatusCode;
use object_store::azure::{AzureAuthorizer, AzureCredentialProvider};
use object_store::client::{HttpClient, HttpRequestBody};
use tarn_runtime::{Error, ErrorKind, Result};
use url::Url;

use super::object_store::translate;
use crate::network::explain;

pub struct OneLake {
    pub account: String,
    /// What other accounts call a container.
    pub workspace: Url,
    pub credentials: AzureCredentialProvider,
    pub client: HttpClient,
}

impl OneLake {
    pub(super) async fn delete(&self, path: String) -> Result<()> {
        let mut url = self.workspace.clone();
        url.path_segments_mut()
            .map_err(|()| Error::invalid("the endpoint has no path"))?
            .extend(path.split('/'));
        let mut request = http::Request::delete(url.as_str())
            .body(HttpRequestBody::empty())
            .map_err(Error::invalid)?;
        let credential = self.credentials.get_credential().await.map_err(translate)?;
        AzureAuthorizer::new(&credential, &self.account)
            .try_authorize(&mut request)
            .map_err(translate)?;
        let answer = self.client.execute(request).await;
        match answer
            .map_err(|error| explain(ErrorKind::Storage, &error, error.to_string()))?
            .status()
        {
            status if status.is_success() || status == StatusCode::NOT_FOUND => Ok(()),
            status => {
                Err(ErrorKind::Storage.error(format_args!("OneLake answers {status} to a delete")))
            }
        }
    }
}
