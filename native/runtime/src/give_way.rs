//! Lets a waiting thread run in the middle of long work.
//!
//! When every core computes, a thread that wakes for a lookup waits for the end of a time slice, which is
//! milliseconds. So long loops offer their core much more often than that.

use std::cell::Cell;
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_micros(100);

thread_local! {
    /// Whether this is one of the threads for long file operations.
    pub(crate) static IS_BLOCKING: Cell<bool> = const { Cell::new(false) };
}

/// Cheap enough to call every few microseconds. It does nothing on a caller's thread, nor on one that drives sockets.
pub fn give_way() {
    thread_local!(static NEXT_OFFER: Cell<Option<Instant>> = const { Cell::new(None) });
    if !IS_BLOCKING.get() && rayon::current_thread_index().is_none() {
        return;
    }
    let now = Instant::now();
    if NEXT_OFFER.get().is_none_or(|next| next <= now) {
        std::thread::yield_now();
        // A thread that kept the core for long gets no offer for as long, so that this one keeps its share.
        let waited = now.elapsed();
        NEXT_OFFER.set(Some(now + waited + waited.max(INTERVAL)));
    }
}
