//! Credentials that expire. One fetch serves all threads, and it begins while the old ones still work.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use parking_lot::Mutex;
use tarn_runtime::{Count, ErrorKind, Metrics, Result, Rounds, io_runtime};

/// They are renewed this long before they expire, or at half of their life if that is later.
const RENEWAL_LEAD: Duration = Duration::from_secs(5 * 60);
/// And given up this long before, or at nine tenths, so that no request arrives with expired ones.
const EXPIRY_LEAD: Duration = Duration::from_secs(10);
/// A file's keys can be replaced, so those that name no expiry are fetched again too.
const RENEWAL_PERIOD: Duration = Duration::from_secs(5 * 60);
const RETRY_PERIOD: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(30);

/// Keys for S3, or a token alone for the other services. Not `Debug`: it holds secrets.
#[derive(Clone, Default)]
pub struct Credentials {
    pub key_id: String,
    pub secret: String,
    pub token: Option<String>,
    pub expires: Option<SystemTime>,
}

impl Credentials {
    /// Its signer keeps credentials until two minutes before their end, so it asks anew for these each time.
    pub(crate) fn for_reqsign(&self) -> reqsign_aws_v4::Credential {
        reqsign_aws_v4::Credential {
            access_key_id: self.key_id.clone(),
            secret_access_key: self.secret.clone(),
            session_token: self.token.clone(),
            expires_in: Some(reqsign_core::time::Timestamp::now() + Duration::from_secs(60)),
        }
    }
}

#[async_trait]
pub trait CredentialSource: Send + Sync {
    /// Sources with one name share their stores, and so their cache.
    fn name(&self) -> String;

    async fn fetch(&self) -> Result<Credentials>;
}

/// The current credentials of a source.
pub struct Leases {
    source: Arc<dyn CredentialSource>,
    lease: Mutex<Option<Lease>>,
    fetches: Rounds<(), Arc<Credentials>>,
    metrics: Arc<Metrics>,
}

struct Lease {
    credentials: Arc<Credentials>,
    renewal: Instant,
    /// By the wall clock, which goes on while a machine sleeps.
    end: Option<SystemTime>,
}

impl Leases {
    pub fn new(source: Arc<dyn CredentialSource>, metrics: &Arc<Metrics>) -> Arc<Self> {
        Arc::new(Self {
            source,
            lease: Mutex::default(),
            fetches: Rounds::default(),
            metrics: metrics.clone(),
        })
    }

    pub async fn current(self: &Arc<Self>) -> Result<Arc<Credentials>> {
        if let Some(lease) = self.lease.lock().as_mut().filter(|lease| lease.is_usable()) {
            if Instant::now() >= lease.renewal {
                lease.renewal = Instant::now() + FETCH_TIMEOUT + RETRY_PERIOD;
                io_runtime()?.spawn(self.clone().renew());
            }
            return Ok(lease.credentials.clone());
        }
        let leases = self.clone();
        self.fetches
            .join((), move |_| leases.clone().fetch_unless_usable())
            .await
    }

    /// Those in hand, whether or not they still work.
    pub fn last(&self) -> Option<Arc<Credentials>> {
        self.lease
            .lock()
            .as_ref()
            .map(|lease| lease.credentials.clone())
    }

    async fn renew(self: Arc<Self>) {
        if let Err(error) = self.fetch().await {
            tracing::warn!(
                "credentials could not be renewed, and the old ones stay in use: {error}"
            );
            self.lease
                .lock()
                .iter_mut()
                .for_each(|lease| lease.renewal = Instant::now() + RETRY_PERIOD);
        }
    }

    /// Callers that came during one fetch are in the next round.
    async fn fetch_unless_usable(self: Arc<Self>) -> Result<Arc<Credentials>> {
        let usable = self
            .lease
            .lock()
            .as_ref()
            .filter(|lease| lease.is_usable())
            .map(|lease| lease.credentials.clone());
        match usable {
            Some(credentials) => Ok(credentials),
            None => self.fetch().await,
        }
    }

    async fn fetch(&self) -> Result<Arc<Credentials>> {
        self.metrics.add(Count::CredentialFetches, 1);
        let denied = |reason: &dyn std::fmt::Display| {
            ErrorKind::AccessDenied.error(format_args!(
                "no credentials from {}: {reason}",
                self.source.name()
            ))
        };
        let fetched = tokio::time::timeout(FETCH_TIMEOUT, self.source.fetch()).await;
        let credentials = Arc::new(
            fetched
                .map_err(|_| denied(&"it did not answer"))?
                .map_err(|error| denied(&error))?,
        );
        let now = SystemTime::now();
        let life = credentials
            .expires
            .map(|expires| expires.duration_since(now))
            .transpose();
        let life = life.map_err(|_| denied(&"those that it gave have expired"))?;
        let until_renewal = life.map_or(RENEWAL_PERIOD, |life| life - RENEWAL_LEAD.min(life / 2));
        *self.lease.lock() = Some(Lease {
            credentials: credentials.clone(),
            renewal: Instant::now()
                .checked_add(until_renewal)
                .unwrap_or_else(Instant::now),
            end: life.map(|life| now + (life - EXPIRY_LEAD.min(life / 10))),
        });
        tracing::debug!("fetched credentials from {}", self.source.name());
        Ok(credentials)
    }
}

impl Lease {
    fn is_usable(&self) -> bool {
        self.end.is_none_or(|end| SystemTime::now() < end)
    }
}

/// Gives a library the current credentials, in the form that it wants.
pub struct Lent<T> {
    pub leases: Arc<Leases>,
    pub convert: fn(&Credentials) -> T,
}

#[async_trait]
impl<T: 'static> object_store::CredentialProvider for Lent<T> {
    type Credential = T;

    async fn get_credential(&self) -> object_store::Result<Arc<T>> {
        let failed = |error| object_store::Error::Generic {
            store: "credentials",
            source: Box::new(error),
        };
        Ok(Arc::new((self.convert)(
            &*self.leases.current().await.map_err(failed)?,
        )))
    }
}

impl<T: Send + Sync + Unpin + 'static> reqsign_core::ProvideCredential for Lent<T> {
    type Credential = T;

    async fn provide_credential(
        &self,
        _: &reqsign_core::Context,
    ) -> reqsign_core::Result<Option<T>> {
        Ok(self
            .leases
            .current()
            .await
            .ok()
            .map(|credentials| (self.convert)(&credentials)))
    }
}

impl<T> std::fmt::Debug for Lent<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Lent")
    }
}

#[cfg(test)]
mod tests {
    use futures::future::try_join_all;
    use tarn_runtime::Error;
    use tokio::sync::mpsc;

    use super::*;

    /// Gives what the test sends it.
    struct Vending(tokio::sync::Mutex<mpsc::UnboundedReceiver<Result<Credentials>>>);

    #[async_trait]
    impl CredentialSource for Vending {
        fn name(&self) -> String {
            "the vault".into()
        }

        async fn fetch(&self) -> Result<Credentials> {
            self.0.lock().await.recv().await.unwrap()
        }
    }

    fn keys(key_id: &str, expires: SystemTime) -> Result<Credentials> {
        Ok(Credentials {
            key_id: key_id.into(),
            expires: Some(expires),
            ..Default::default()
        })
    }

    #[tokio::test]
    async fn one_fetch_serves_all_callers_and_nobody_waits_for_a_renewal() {
        let ((vend, vended), metrics) = (mpsc::unbounded_channel(), Arc::new(Metrics::untimed()));
        let leases = Leases::new(Arc::new(Vending(vended.into())), &metrics);
        let all_get = async |key_id: &str| {
            assert!(
                try_join_all((0..50).map(|_| leases.current()))
                    .await
                    .unwrap()
                    .iter()
                    .all(|got| got.key_id == key_id)
            );
        };
        let in_an_hour = SystemTime::now() + Duration::from_secs(3600);
        vend.send(keys("first", in_an_hour)).unwrap();
        all_get("first").await;

        leases.lease.lock().as_mut().unwrap().renewal = Instant::now();
        all_get("first").await;
        vend.send(keys("second", in_an_hour)).unwrap();
        while leases.current().await.unwrap().key_id == "first" {
            tokio::task::yield_now().await;
        }
        assert_eq!(metrics.get(Count::CredentialFetches), 2);

        leases.lease.lock().as_mut().unwrap().end = Some(SystemTime::now());
        for (answer, reason) in [
            (Err(Error::invalid("sealed")), "sealed"),
            (keys("old", SystemTime::UNIX_EPOCH), "have expired"),
        ] {
            vend.send(answer).unwrap();
            let error = leases.current().await.err().unwrap().to_string();
            assert!(
                error.starts_with("no credentials from the vault") && error.ends_with(reason),
                "{error}"
            );
        }
    }
}
