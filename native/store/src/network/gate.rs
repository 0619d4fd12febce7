//! Every HTTP request of one store passes here, each retry included.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use tarn_runtime::{Count, start};
use tokio::sync::Semaphore;

use super::errors::{refusal, unreachable};
use crate::store::Commons;

#[derive(Clone)]
pub struct Gate {
    commons: Arc<Commons>,
    room: Arc<Semaphore>,
}

#[derive(Clone, Debug)]
struct Gated {
    gate: Gate,
    client: HttpClient,
}

impl Gate {
    pub fn new(commons: &Arc<Commons>) -> Self {
        Self { commons: commons.clone(), room: Arc::new(Semaphore::new(commons.max_requests)) }
    }
}

impl HttpConnector for Gate {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Gated { gate: self.clone(), client: self.commons.pools.client(options)? }))
    }
}

#[async_trait]
impl HttpService for Gated {
    /// In a task of its own, so that a caller that pauses holds neither a place nor a connection.
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let gated = self.clone();
        let sent = start(async move { Ok(gated.send(request).await) }).await;
        sent.map_err(|error| HttpError::new(HttpErrorKind::Unknown, error))?
    }
}

impl Gated {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let host =
            request.uri().authority().map_or_else(String::new, |authority| authority.as_str().to_owned());
        let outcome = self.exchange(request).await;
        let is_troubled = |status: http::StatusCode| {
            status.is_server_error() || status == http::StatusCode::TOO_MANY_REQUESTS
        };
        if outcome.as_ref().map_or(true, |answer| is_troubled(answer.status())) {
            self.gate.commons.metrics.add(Count::HttpFailures, 1);
        }
        let answer = outcome.map_err(|error| HttpError::new(error.kind(), unreachable(&host, &error)))?;
        match refusal(&host, &answer) {
            // Neither library retries this kind.
            Some(error) => Err(HttpError::new(HttpErrorKind::Unknown, error)),
            None => Ok(answer.map(Into::into)),
        }
    }

    async fn exchange(&self, request: HttpRequest) -> Result<http::Response<Bytes>, HttpError> {
        let _place = self.gate.room.acquire().await;
        let (head, body) = self.client.execute(request).await?.into_parts();
        let body = body.bytes().await.map_err(|error| HttpError::new(HttpErrorKind::Interrupted, error))?;
        Ok(http::Response::from_parts(head, body))
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Gate")
    }
}
