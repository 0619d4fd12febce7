//! A `CredentialsProvider` in Java, which runs on a Java thread and answers with a call of its own.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use async_trait::async_trait;
use parking_lot::Mutex;
use tarn_table::{CredentialSource, Credentials, Error, Result};
use tokio::sync::oneshot;

use crate::events::{self, Event};
use crate::wire::{Reader, Reply};

static WAITING: Mutex<BTreeMap<u64, oneshot::Sender<Result<Credentials>>>> = Mutex::new(BTreeMap::new());
static NEXT_REQUEST: AtomicU64 = AtomicU64::new(1);

/// With the number that Java knows it by.
pub struct JavaProvider(pub u64);

#[async_trait]
impl CredentialSource for JavaProvider {
    fn name(&self) -> String {
        format!("credentials provider {}", self.0)
    }

    async fn fetch(&self) -> Result<Credentials> {
        let (request, (sender, answer)) = (NEXT_REQUEST.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        WAITING.lock().retain(|_, earlier| !earlier.is_closed());
        WAITING.lock().insert(request, sender);
        events::post(Event::CredentialsWanted { provider: self.0, request });
        answer.await.map_err(Error::internal)?
    }
}

pub async fn supply(_: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let waiting = WAITING.lock().remove(&request.amount()?);
    let answer = match request.optional(Reader::text)? {
        Some(failure) => Err(Error::invalid(failure)),
        None => Ok(Credentials {
            key_id: request.string()?,
            secret: request.string()?,
            token: request.optional(Reader::string)?,
            expires: request
                .optional(Reader::amount)?
                .map(|millis| UNIX_EPOCH + Duration::from_millis(millis)),
        }),
    };
    let _ = waiting.map(|sender| sender.send(answer));
    Ok(Reply::new())
}
