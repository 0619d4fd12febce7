//! A `CredentialsProvider` in Java, which runs on a Java thread and answers with a call of its own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use parking_lot::Mutex;
use tarn_table::{CredentialSource, Credentials, Error, Result};
use tokio::sync::oneshot;

use crate::bridge::{Decode, Reader};
use crate::events::{self, Event};

static WAITING: Mutex<BTreeMap<u64, oneshot::Sender<Result<Credentials>>>> =
    Mutex::new(BTreeMap::new());
static NEXT_REQUEST: AtomicU64 = AtomicU64::new(1);

pub type Provider = Arc<dyn CredentialSource>;

pub enum Answer {
    Given(Credentials),
    Failed(String),
}

/// With the number that Java knows it by.
struct JavaProvider(u64);

impl Decode<'_> for Provider {
    fn decode(request: &mut Reader) -> Result<Self> {
        Ok(Arc::new(JavaProvider(u64::decode(request)?)))
    }
}

#[async_trait]
impl CredentialSource for JavaProvider {
    fn name(&self) -> String {
        format!("credentials provider {}", self.0)
    }

    async fn fetch(&self) -> Result<Credentials> {
        let (request, (sender, answer)) = (
            NEXT_REQUEST.fetch_add(1, Ordering::Relaxed),
            oneshot::channel(),
        );
        WAITING.lock().retain(|_, earlier| !earlier.is_closed());
        WAITING.lock().insert(request, sender);
        events::post(Event::CredentialsWanted(self.0, request));
        answer.await.map_err(Error::internal)?
    }
}

pub async fn supply_credentials(request: u64, answer: Answer) -> Result<()> {
    let outcome = match answer {
        Answer::Given(credentials) => Ok(credentials),
        Answer::Failed(reason) => Err(Error::invalid(reason)),
    };
    if let Some(waiting) = WAITING.lock().remove(&request) {
        // The request may have given up meanwhile.
        let _ = waiting.send(outcome);
    }
    Ok(())
}
