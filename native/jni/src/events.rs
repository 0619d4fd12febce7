//! What native code has to tell Java unasked. It waits here until a Java thread collects it.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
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
/// The collecting thread waits here only while there are any. A JVM that exits waits 300 ms for a thread in native code.
static OPEN_SESSIONS: AtomicUsize = AtomicUsize::new(0);
static ARRIVAL: Condvar = Condvar::new();

pub fn post(event: Event) {
    let mut waiting = WAITING.lock();
    if waiting.len() < MAX_LOGS || !matches!(event, Event::Log(..)) {
        waiting.push(event);
        ARRIVAL.notify_one();
    }
}

pub fn note_session_opened() {
    OPEN_SESSIONS.fetch_add(1, Relaxed);
}

pub fn note_session_closed() {
    let _waiting = WAITING.lock();
    if OPEN_SESSIONS.fetch_sub(1, Relaxed) == 1 {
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

/// Blocks its thread, which is there for nothing else. `None` if it should pause in Java instead.
pub async fn collect_events(least_level: u8) -> Result<Option<Vec<Event>>> {
    logs::set_least_level(least_level);
    let mut waiting = WAITING.lock();
    IS_DELIVERING.store(false, Relaxed);
    if waiting.is_empty() {
        if OPEN_SESSIONS.load(Relaxed) == 0 {
            return Ok(None);
        }
        ARRIVAL.wait_for(&mut waiting, MAX_WAIT);
    }
    IS_DELIVERING.store(!waiting.is_empty(), Relaxed);
    Ok(Some(mem::take(&mut *waiting)))
}
