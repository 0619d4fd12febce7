use std::sync::Arc;

use futures::future::BoxFuture;
use tarn_runtime::{Count, Error, Latency, Metrics, Result};
use tokio::sync::OnceCell;

use crate::backend::Backend;
use crate::credentials::Leases;
use crate::network::Gate;
use crate::options::{CACHE_IDENTITY, Options, TRUST_CREATE, digest};
use crate::services::{Built, Location, Reach, Setup, Shared};

/// A shorter value is no secret worth the name, and hiding it would garble messages.
const MIN_SECRET_BYTES: usize = 6;

/// One service, reached with one set of options and credentials.
#[derive(Clone)]
pub(crate) struct Client {
    pub id: u128,
    pub root_uri: String,
    pub reach: Reach,
    pub backend: Arc<dyn Backend>,
    pub metrics: Arc<Metrics>,
    /// Why it can't take commits, if it can't.
    pub create_verdict: OnceCell<Result<()>>,
    options: Options,
    leases: Option<Arc<Leases>>,
    shared_identity: OnceCell<u128>,
}

impl Client {
    pub async fn build(location: &Location, options: Options, shared: &Shared) -> Result<Self> {
        let root_uri = location.root_uri();
        let setup = Setup {
            location,
            options: &options,
            shared,
            gate: Gate::new(&shared.network, &options)?,
        };
        let Built {
            backend,
            leases,
            is_trusted,
        } = match &shared.stand_in {
            Some(backend) => Built {
                backend: backend.clone(),
                leases: None,
                is_trusted: true,
            },
            None => location
                .service
                .build(&setup)
                .await
                .map_err(|error| hide(error, options.secrets()))?,
        };
        tracing::debug!("built a store for {root_uri}");
        Ok(Self {
            id: options.store_id(&root_uri),
            create_verdict: OnceCell::new_with(
                options
                    .flag(TRUST_CREATE)?
                    .unwrap_or(is_trusted)
                    .then_some(Ok(())),
            ),
            metrics: shared.network.metrics.clone(),
            shared_identity: OnceCell::new(),
            root_uri,
            reach: location.service.reach(),
            backend,
            options,
            leases,
        })
    }

    /// Every counted call of the backend goes through here.
    pub async fn request<T>(&self, latency: Latency, call: BoxFuture<'_, Result<T>>) -> Result<T> {
        self.metrics.add(Count::Requests, 1);
        let _timer = self.metrics.time(latency);
        self.uncounted(call).await
    }

    pub async fn uncounted<T>(&self, call: BoxFuture<'_, Result<T>>) -> Result<T> {
        let call = async {
            // OpenDAL would hide why there are no credentials.
            if let Some(leases) = &self.leases {
                leases.current().await?;
            }
            call.await
        };
        call.await.map_err(|error| self.without_secrets(error))
    }

    /// Who this is, in a form that other processes arrive at too, if they are the same principal.
    pub async fn shared_identity(&self) -> Result<u128> {
        let work_out = async || {
            let endpoints = self.options.iter().filter(|(name, _)| {
                name.contains("endpoint") || name.ends_with("_url") || name.ends_with("_name")
            });
            let mut parts: Vec<String> = endpoints
                .map(|(name, value)| format!("{name}={value}"))
                .collect();
            parts.push(self.root_uri.clone());
            match (self.options.get(CACHE_IDENTITY), &self.leases) {
                (Some(named), _) => parts.extend([CACHE_IDENTITY.to_owned(), named.to_owned()]),
                (None, Some(leases)) => {
                    let credentials = leases.current().await?;
                    parts.extend([
                        credentials.key_id.clone(),
                        credentials.secret.clone(),
                        credentials.token.clone().unwrap_or_default(),
                    ]);
                }
                (None, None) if self.options.secrets().next().is_some() => {
                    parts.push(self.id.to_string())
                }
                // Credentials that a library finds by itself belong to this user of this machine.
                (None, None) => parts.push(format!(
                    "{} {:?} {:?}",
                    self.id,
                    gethostname::gethostname(),
                    std::env::home_dir()
                )),
            }
            Ok(digest(parts.iter().map(String::as_str)))
        };
        self.shared_identity
            .get_or_try_init(work_out)
            .await
            .copied()
    }

    /// A server may repeat in its answer what it was sent.
    fn without_secrets(&self, error: Error) -> Error {
        let leased = self.leases.as_ref().and_then(|leases| leases.last());
        let leased = leased.iter().flat_map(|leased| {
            leased
                .token
                .as_deref()
                .into_iter()
                .chain([leased.secret.as_str()])
        });
        hide(error, self.options.secrets().chain(leased))
    }
}

fn hide<'a>(error: Error, secrets: impl Iterator<Item = &'a str>) -> Error {
    let secrets = secrets.filter(|secret| secret.len() >= MIN_SECRET_BYTES);
    error
        .kind()
        .error(secrets.fold(error.to_string(), |text, secret| {
            text.replace(secret, "***")
        }))
}
