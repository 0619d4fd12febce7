//! The libraries sign a request once. Its credentials may expire while it is retried, and S3 may say that the
//! bucket is in another region, so such a request is signed again here.

use std::sync::Arc;

use async_trait::async_trait;
use http::header::{AUTHORIZATION, HOST};
use http::{HeaderValue, StatusCode, Uri};
use object_store::client::HttpRequest;
use parking_lot::RwLock;
use reqsign_aws_v4::RequestSigner;
use reqsign_core::{Context, SignRequest};
use tarn_runtime::{ErrorKind, Result};

use super::transfer::Answer;
use crate::credentials::Leases;

pub const BUCKET_REGION: &str = "x-amz-bucket-region";

#[async_trait]
pub trait Signer: Send + Sync {
    /// Every error is of the kind `Storage`, since an earlier attempt may have been carried out.
    async fn sign_again(&self, request: HttpRequest) -> Result<HttpRequest>;

    /// Whether the answer names another region, which is then used for all further requests.
    fn follow_redirect(&self, _answer: &Answer) -> bool {
        false
    }

    /// Whether the library's own signatures are for the wrong region.
    fn is_redirected(&self) -> bool {
        false
    }
}

/// For a provider's bearer tokens.
#[async_trait]
impl Signer for Arc<Leases> {
    async fn sign_again(&self, mut request: HttpRequest) -> Result<HttpRequest> {
        let is_bearer = |value: &&mut HeaderValue| value.as_bytes().starts_with(b"Bearer ");
        if let Some(value) = request
            .headers_mut()
            .get_mut(AUTHORIZATION)
            .filter(is_bearer)
        {
            let credentials = self.current().await.map_err(failed)?;
            let token = credentials.token.as_deref().unwrap_or_default();
            *value = format!("Bearer {token}").parse().map_err(failed)?;
        }
        Ok(request)
    }
}

pub struct S3Signer {
    leases: Arc<Leases>,
    given_region: String,
    /// An endpoint that the caller named is never left, whatever it answers.
    has_endpoint: bool,
    true_region: RwLock<Option<String>>,
}

impl S3Signer {
    pub fn new(leases: Arc<Leases>, region: &str, has_endpoint: bool) -> Self {
        Self {
            leases,
            given_region: region.to_owned(),
            has_endpoint,
            true_region: RwLock::default(),
        }
    }

    fn in_region(&self, uri: Uri, region: &str) -> Result<Uri> {
        let host_in = |region| format!("s3.{region}.amazonaws.com");
        let bucket = uri
            .host()
            .and_then(|host| host.strip_suffix(&host_in(self.given_region.as_str())));
        let Some(bucket) = bucket.filter(|_| !self.has_endpoint) else {
            return Ok(uri);
        };
        let rest = uri.path_and_query().map_or("/", |rest| rest.as_str());
        format!("https://{bucket}{}{rest}", host_in(region))
            .parse()
            .map_err(failed)
    }
}

#[async_trait]
impl Signer for S3Signer {
    async fn sign_again(&self, request: HttpRequest) -> Result<HttpRequest> {
        let region = self
            .true_region
            .read()
            .clone()
            .unwrap_or_else(|| self.given_region.clone());
        let (mut head, body) = request.into_parts();
        head.uri = self.in_region(with_escaped_spaces(head.uri)?, &region)?;
        for name in [HOST.as_str(), "x-amz-date", "x-amz-security-token"] {
            head.headers.remove(name);
        }
        // A request to a public bucket has no signature.
        if head.headers.remove(AUTHORIZATION).is_some() {
            let credentials = self.leases.current().await.map_err(failed)?.for_reqsign();
            let signer = RequestSigner::new("s3", &region);
            signer
                .sign_request(&Context::new(), &mut head, Some(&credentials), None)
                .await
                .map_err(failed)?;
        }
        Ok(HttpRequest::from_parts(head, body))
    }

    fn follow_redirect(&self, answer: &Answer) -> bool {
        // It becomes a part of a host name.
        let is_name = |region: &&str| {
            !region.is_empty()
                && region
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        let is_redirect = matches!(
            answer.status(),
            StatusCode::MOVED_PERMANENTLY | StatusCode::BAD_REQUEST
        );
        let named = answer
            .headers()
            .get(BUCKET_REGION)
            .and_then(|region| region.to_str().ok());
        let Some(region) = named
            .filter(is_name)
            .filter(|region| is_redirect && *region != self.given_region)
        else {
            return false;
        };
        if self
            .true_region
            .write()
            .replace(region.to_owned())
            .is_none()
        {
            tracing::info!(
                "the bucket is in {region} and not in {}; set aws_region to save a request",
                self.given_region
            );
        }
        true
    }

    fn is_redirected(&self) -> bool {
        self.true_region.read().is_some()
    }
}

/// object_store writes a space in a query as a plus, which reqsign would sign as a plus.
fn with_escaped_spaces(uri: Uri) -> Result<Uri> {
    match uri.to_string().split_once('?') {
        Some((place, query)) => format!("{place}?{}", query.replace('+', "%20"))
            .parse()
            .map_err(failed),
        None => Ok(uri),
    }
}

fn failed(cause: impl std::fmt::Display) -> tarn_runtime::Error {
    ErrorKind::Storage.error(format_args!("a request could not be signed again: {cause}"))
}

#[cfg(test)]
mod tests {
    use object_store::client::HttpRequestBody;
    use tarn_runtime::Metrics;

    use super::*;
    use crate::credentials::Credentials;

    /// Where a request would go after a redirect to `region`. Nothing is sent.
    async fn redirected(uri: &str, has_endpoint: bool, region: &str) -> String {
        let leases = Leases::new(
            Arc::new(Credentials::default()),
            &Arc::new(Metrics::untimed()),
        );
        let signer = S3Signer::new(leases, "us-east-1", has_endpoint);
        let answer = http::Response::builder()
            .status(301)
            .header(BUCKET_REGION, region);
        signer.follow_redirect(&answer.body(Default::default()).unwrap());
        let request = http::Request::get(uri)
            .body(HttpRequestBody::empty())
            .unwrap();
        signer.sign_again(request).await.unwrap().uri().to_string()
    }

    #[tokio::test]
    async fn a_redirect_changes_only_a_host_that_came_from_the_region() {
        for uri in [
            "https://s3.us-east-1.amazonaws.com/b/k?x=1",
            "https://b.s3.us-east-1.amazonaws.com/k",
        ] {
            assert_eq!(
                redirected(uri, false, "eu-west-3").await,
                uri.replace("us-east-1", "eu-west-3")
            );
            assert_eq!(redirected(uri, true, "eu-west-3").await, uri);
            assert_eq!(redirected(uri, false, "example.org/").await, uri);
        }
    }
}
