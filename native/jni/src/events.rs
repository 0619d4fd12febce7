//! What native code has to tell Java unasked. It waits here until a Java thread collects it.

use std::mem;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tarn_table::Result;

use crate::logs;

/// The collecting thread comes back this often, with the level that it then wants.
const MAX_WAIT: Duration = Duration::from_secs(1);
/// Further logs are dropped. Requests for credentials never are: a store has one at a time.
const MAX_LOGS: usize = 4096;

pub enum Event {
    /// The level and the message.
    Log(u8, String),
    /// The number of the provider, and the number that its answer must quote.
    CredentialsWanted(u64, u64),
}

static WAITING: Mutex<Vec<Event>> = Mutex::new(Vec::new());
/// Whether Java is still busy with what it has collected.
static IS_DELIVERING: AtomicBool = AtomicBool::new(false);
static ARRIVAL: Condvar = Condvar::new();

pub fn post(event: Event) {
    let mut waiting = WAITING.lock();
    if waiting.len() < MAX_LOGS || !matches!(event, Event::Log(..)) {
        waiting.push(event);
        ARRIVAL.notify_one();
    }
}

/// So that a program that is about to end loses no warning.
pub async fn await_delivery() {
    let start = Instant::now();
    while (!WAITING.lock().is_empty() || IS_DELIVERING.load(Relaxed)) && start.elapsed() < MAX_WAIT
    {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// Blocks its thread, which is there for nothing else.
pub async fn collect_events(least_level: u8) -> Result<Vec<Event>> {
    logs::set_least_level(least_level);
    let mut waiting = WAITING.lock();
    IS_DELIVERING.store(false, Relaxed);
    if waiting.is_empty() {
        ARRIVAL.wait_for(&mut waiting, MAX_WAIT);
    }
    IS_DELIVERING.store(!waiting.is_empty(), Relaxed);
    Ok(mem::take(&mut *waiting))
}
