//! Replies to asynchronous calls, which wait here until a Java thread collects them. Java bounds how
//! many calls are under way.

use std::mem;
use std::time::Duration;

use parking_lot::Mutex;
use tarn_table::Result;
use tokio::sync::Notify;

use crate::bridge::Reply;

/// The collecting thread comes back this often, so that it can end when nothing is under way.
const MAX_WAIT: Duration = Duration::from_secs(1);
const MAX_BATCH_BYTES: usize = 1 << 20;

static READY: Mutex<Vec<(u64, Vec<u8>)>> = Mutex::new(Vec::new());
static ARRIVAL: Notify = Notify::const_new();

pub async fn deliver(ticket: u64, call: impl Future<Output = Result<Reply>>) {
    let reply = Reply::to_bytes(call.await);
    READY.lock().push((ticket, reply));
    ARRIVAL.notify_one();
}

pub async fn collect_completions() -> Result<Vec<(u64, Vec<u8>)>> {
    if READY.lock().is_empty() {
        let _ = tokio::time::timeout(MAX_WAIT, ARRIVAL.notified()).await;
    }
    let mut ready = READY.lock();
    let mut bytes = 0;
    let fitting = ready.iter().take_while(|(_, reply)| {
        bytes += reply.len();
        bytes <= MAX_BATCH_BYTES
    });
    let count = fitting.count().max(1).min(ready.len());
    let rest = ready.split_off(count);
    Ok(mem::replace(&mut *ready, rest))
}
