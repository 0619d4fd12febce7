//! Every HTTP request of one store passes here. It is also retried here, so that both libraries ride out the same
//! failures. What they get back is an answer, or an error that they don't retry.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use http::{Method, StatusCode};
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use tarn_runtime::{Count, ErrorKind, Result, start};
use tokio::sync::Semaphore;

use super::Network;
use super::errors::{refusal, transient, unanswered, without_false_alarms};
use super::retry::{DEFAULT_DEADLINE, Failure, Outages, Retries, Retry};
use super::signing::Signer;
use super::transfer::{Answer, TimeLimits};
use crate::options::{Options, RETRY_TIMEOUT};

#[derive(Clone)]
pub struct Gate {
    network: Arc<Network>,
    room: Arc<Semaphore>,
    limits: TimeLimits,
    retry_deadline: Duration,
    signer: Option<Arc<dyn Signer>>,
}

/// A library makes one client for the store, and others for the services that issue its tokens.
struct Gated {
    gate: Gate,
    client: reqwest::Client,
    outages: Outages,
    has_been_answered: AtomicBool,
}

struct Shared(Arc<Gated>);

impl Gate {
    pub fn new(network: &Arc<Network>, options: &Options) -> Result<Self> {
        Ok(Self {
            network: network.clone(),
            room: Arc::new(Semaphore::new(network.max_requests)),
            limits: TimeLimits::new(options)?,
            retry_deadline: options.duration(RETRY_TIMEOUT)?.unwrap_or(DEFAULT_DEADLINE),
            signer: None,
        })
    }

    pub fn with_signer(&self, signer: Option<impl Signer + 'static>) -> Self {
        Self {
            signer: signer.map(|signer| Arc::new(signer) as _),
            ..self.clone()
        }
    }
}

impl HttpConnector for Gate {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let failed = |error| object_store::Error::Generic {
            store: "HTTP",
            source: Box::new(error),
        };
        Ok(HttpClient::new(Shared(Arc::new(Gated {
            gate: self.clone(),
            client: self.network.pools.client(options).map_err(failed)?,
            outages: Outages::default(),
            has_been_answered: false.into(),
        }))))
    }
}

#[async_trait]
impl HttpService for Shared {
    /// In a task of its own, so that a caller that pauses holds neither a place nor a connection.
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let gated = self.0.clone();
        let answer = start(async move { gated.send(request).await }).await;
        // Neither library retries this kind.
        answer
            .map(|answer| answer.map(Into::into))
            .map_err(|error| HttpError::new(HttpErrorKind::Unknown, error))
    }
}

impl Gated {
    async fn send(&self, request: HttpRequest) -> Result<Answer> {
        let mut retries = Retries::new(&self.outages, self.gate.retry_deadline);
        let mut answer = self.until_answered(&request, &mut retries).await?;
        if self
            .gate
            .signer
            .as_ref()
            .is_some_and(|signer| signer.follow_redirect(&answer))
        {
            answer = self.until_answered(&request, &mut retries).await?;
        }
        let refusal = refusal(host_of(&request), request.method(), &answer);
        // A commit takes a refusal as proof that nothing was stored, but an earlier attempt may yet land.
        let is_taken = matches!(
            answer.status(),
            StatusCode::CONFLICT | StatusCode::PRECONDITION_FAILED
        );
        let is_refused = refusal.is_some() || answer.status().is_client_error() && !is_taken;
        if is_refused && retries.has_failed() && request.method() == Method::PUT {
            let reason =
                refusal.map_or_else(|| answer.status().to_string(), |error| error.to_string());
            return Err(ErrorKind::Storage.error(format_args!(
                "a write failed, and its retry was refused: {reason}"
            )));
        }
        match refusal {
            Some(error) => Err(error),
            None if request.method() == Method::POST => Ok(without_false_alarms(answer)),
            None => Ok(answer),
        }
    }

    async fn until_answered(
        &self,
        request: &HttpRequest,
        retries: &mut Retries<'_>,
    ) -> Result<Answer> {
        let network = &self.gate.network;
        loop {
            let sent = Instant::now();
            let mut attempt = request.clone();
            if let Some(signer) = self
                .gate
                .signer
                .as_ref()
                .filter(|signer| retries.has_failed() || signer.is_redirected())
            {
                attempt = signer.sign_again(attempt).await?;
            }
            let failure = match self.attempt(attempt).await {
                Ok(answer) => {
                    self.outages.end(request.method());
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            network.metrics.add(Count::HttpFailures, 1);
            let error = failure.error.clone();
            tokio::time::sleep(retries.after(request.method(), sent, failure)?).await;
            if network.is_closed.load(Relaxed) {
                return Err(error.context("the session was closed before a retry"));
            }
        }
    }

    async fn attempt(&self, request: HttpRequest) -> Result<Answer, Failure> {
        let host = host_of(&request).to_owned();
        let method = request.method().clone();
        let is_for_metadata = ["metadata", "metadata-flavor"]
            .iter()
            .any(|name| request.headers().contains_key(*name));
        let _place = self.gate.room.acquire().await;
        let answer = self
            .gate
            .limits
            .send(&self.client, request)
            .await
            .map_err(|reason| {
                let failure = unanswered(&host, reason, self.has_been_answered.load(Relaxed));
                // Outside Google's and Azure's clouds, nothing will ever answer at their metadata addresses.
                if is_for_metadata {
                    Failure {
                        retry: Retry::AFewTimes,
                        ..failure
                    }
                } else {
                    failure
                }
            })?;
        self.has_been_answered.store(true, Relaxed);
        transient(&host, &method, &answer).map_or(Ok(answer), Err)
    }
}

fn host_of(request: &HttpRequest) -> &str {
    request
        .uri()
        .authority()
        .map_or("", |authority| authority.as_str())
}

impl fmt::Debug for Gate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Gate")
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.gate.fmt(formatter)
    }
}
