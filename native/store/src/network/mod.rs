//! The one way onto the network, for both libraries: shared connections, cached names, a cap on requests in
//! flight, and errors that people can act on.

mod dns;
mod errors;
mod gate;
mod transport;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use object_store::client::{HttpClient, HttpConnector, ReqwestConnector};
use object_store::{BackoffConfig, ClientOptions, RetryConfig};
use parking_lot::Mutex;

use dns::CachedDns;
pub use errors::explain;
pub use gate::Gate;
pub use transport::Transport;

const MAX_POOLS: usize = 64;

/// For server errors, throttling and broken connections. Each wait is drawn at random.
pub const RETRY: RetryConfig = RetryConfig {
    backoff: BackoffConfig {
        init_backoff: Duration::from_millis(25),
        max_backoff: Duration::from_secs(4),
        base: 3.0,
    },
    max_retries: 6,
    retry_timeout: Duration::from_secs(60),
};

/// One client for each set of client settings.
#[derive(Default)]
pub struct ConnectionPools {
    clients: Mutex<HashMap<String, HttpClient>>,
    dns: Arc<CachedDns>,
}

impl ConnectionPools {
    pub fn client(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        // `ClientOptions` has neither `Eq` nor `Hash`, and its `Debug` shows every setting.
        let settings = format!("{options:?}");
        if let Some(client) = self.clients.lock().get(&settings) {
            return Ok(client.clone());
        }
        let client =
            ReqwestConnector::default().connect(&options.clone().with_dns_resolver(self.dns.clone()))?;
        let mut clients = self.clients.lock();
        if clients.len() >= MAX_POOLS {
            clients.clear();
        }
        Ok(clients.entry(settings).or_insert(client).clone())
    }

    pub fn clear(&self) {
        self.clients.lock().clear();
    }
}
