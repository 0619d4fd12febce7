//! The one way onto the network, for both libraries: shared connections, cached names, a cap on requests in
//! flight, retries, and errors that people can act on.

mod client;
mod dns;
mod errors;
mod gate;
mod retry;
mod signing;
mod transfer;
mod transport;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use object_store::ClientOptions;
use parking_lot::Mutex;
use tarn_runtime::{Metrics, Result};

use dns::CachedDns;
pub use errors::{causes, explain};
pub use gate::Gate;
pub use retry::{FEW_RETRIES, FIRST_WAIT};
pub use signing::S3Signer;
pub use transport::Transport;

const MAX_POOLS: usize = 64;

/// What all HTTP requests of one session share.
pub struct Network {
    pub metrics: Arc<Metrics>,
    pub pools: ConnectionPools,
    /// How many requests may be in flight, for each store.
    pub max_requests: usize,
    /// Once it is set, no request is retried.
    pub is_closed: AtomicBool,
}

/// One client for each set of client settings.
#[derive(Default)]
pub struct ConnectionPools {
    clients: Mutex<HashMap<String, reqwest::Client>>,
    dns: Arc<CachedDns>,
}

impl ConnectionPools {
    pub fn client(&self, options: &ClientOptions) -> Result<reqwest::Client> {
        // `ClientOptions` has neither `Eq` nor `Hash`, and its `Debug` shows every setting.
        let settings = format!("{options:?}");
        if let Some(client) = self.clients.lock().get(&settings) {
            return Ok(client.clone());
        }
        let client = client::build(options, self.dns.clone())?;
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
