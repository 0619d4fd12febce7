//! Decides whether a failed request is sent again, and when.
//!
//! One call on a table is many requests in a row: a commit that fails reads its manifest back, sends it again and
//! deletes its files. If each had a deadline of its own, the call would take many times as long. So the deadline
//! counts from the start of the store's outage, and a request that joins an old outage is sent once.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use http::Method;
use parking_lot::Mutex;
use tarn_runtime::{Error, Result};

use crate::options::RETRY_TIMEOUT;

pub const DEFAULT_DEADLINE: Duration = Duration::from_secs(90);
pub const FIRST_WAIT: Duration = Duration::from_millis(25);
const MAX_WAIT: Duration = Duration::from_secs(4);
pub const FEW_RETRIES: usize = 6;
/// A request that is sent this long after the last failure starts a new outage. It is more than any wait.
const OUTAGE_GAP: Duration = Duration::from_secs(5);

/// An attempt that may succeed if it is made again.
pub struct Failure {
    pub error: Error,
    pub retry: Retry,
    /// How long the attempt had been stalled when it was ended.
    pub silence: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Retry {
    UntilTheDeadline,
    /// For a failure that waiting is unlikely to mend.
    AFewTimes,
}

#[derive(Clone, Copy)]
struct Outage {
    start: Instant,
    last_failure: Instant,
    is_logged: bool,
}

/// The runs of failures that no answer has ended yet. There is one for all requests, under `None`, and one for
/// each method, since a store may throttle writes while it serves reads.
#[derive(Default)]
pub struct Outages(Mutex<HashMap<Option<Method>, Outage>>);

impl Outages {
    pub fn end(&self, method: &Method) {
        self.0
            .lock()
            .retain(|of, _| of.as_ref().is_some_and(|of| of != method));
    }

    /// Returns the start of the longest outage that the failure is a part of.
    fn join(&self, method: &Method, sent: Instant, failure: &Failure) -> Instant {
        let now = Instant::now();
        let new = Outage {
            start: now.checked_sub(failure.silence).unwrap_or(now),
            last_failure: now,
            is_logged: false,
        };
        let mut outages = self.0.lock();
        let mut start = new.start;
        for of in [None, Some(method.clone())] {
            let is_of_method = of.is_some();
            let outage = outages.entry(of).or_insert(new);
            if sent.saturating_duration_since(outage.last_failure) > OUTAGE_GAP {
                *outage = new;
            }
            outage.last_failure = now;
            start = start.min(outage.start);
            if is_of_method && !outage.is_logged && outage.start.elapsed() > OUTAGE_GAP {
                outage.is_logged = true;
                tracing::warn!("{method} requests keep failing, and are being retried");
            }
        }
        start
    }
}

/// The failures of one request so far.
pub struct Retries<'a> {
    outages: &'a Outages,
    deadline: Duration,
    failing_since: Option<Instant>,
    next_wait: Duration,
    few_left: usize,
}

impl<'a> Retries<'a> {
    pub fn new(outages: &'a Outages, deadline: Duration) -> Self {
        Self {
            outages,
            deadline,
            failing_since: None,
            next_wait: FIRST_WAIT,
            few_left: FEW_RETRIES,
        }
    }

    pub fn has_failed(&self) -> bool {
        self.failing_since.is_some()
    }

    /// How long to wait before the next attempt, or the error to give up with.
    pub fn after(&mut self, method: &Method, sent: Instant, failure: Failure) -> Result<Duration> {
        let outage_start = self.outages.join(method, sent, &failure);
        let failing_for = self.failing_since.get_or_insert(outage_start).elapsed();
        if failure.retry == Retry::AFewTimes {
            self.few_left = self
                .few_left
                .checked_sub(1)
                .ok_or_else(|| failure.error.clone())?;
        }
        let Some(time_left) = self.deadline.checked_sub(failing_for) else {
            let deadline = humantime::format_duration(self.deadline);
            return Err(failure.error.context(format_args!(
                "still failing after the {RETRY_TIMEOUT} of {deadline}"
            )));
        };
        // At random, so that requests that failed together don't come back together.
        let wait = self.next_wait.mul_f64(rand::random_range(0.5..=1.0));
        self.next_wait = (self.next_wait * 2).min(MAX_WAIT);
        Ok(wait.min(time_left))
    }
}

#[cfg(test)]
mod tests {
    use tarn_runtime::ErrorKind;

    use super::*;

    const DEADLINE: Duration = Duration::from_secs(60);

    fn failure(retry: Retry, silence: Duration) -> Failure {
        Failure {
            error: ErrorKind::Storage.error("503"),
            retry,
            silence,
        }
    }

    fn is_retried(outages: &Outages, method: Method, sent: Instant) -> bool {
        let failure = failure(Retry::UntilTheDeadline, Duration::ZERO);
        Retries::new(outages, DEADLINE)
            .after(&method, sent, failure)
            .is_ok()
    }

    /// PUTs have been failing for longer than the deadline.
    fn overdue() -> Outages {
        let outages = Outages::default();
        outages.join(
            &Method::PUT,
            Instant::now(),
            &failure(Retry::UntilTheDeadline, DEADLINE * 2),
        );
        outages
    }

    #[test]
    fn a_request_that_joins_an_overdue_outage_gets_no_deadline_of_its_own() {
        let (outages, sent) = (overdue(), Instant::now());
        assert!(!is_retried(&outages, Method::GET, sent));

        outages.end(&Method::GET);
        assert!(!is_retried(&outages, Method::PUT, sent));
        assert!(is_retried(&outages, Method::GET, sent));

        outages.end(&Method::PUT);
        assert!(is_retried(&outages, Method::PUT, sent));
    }

    #[test]
    fn an_outage_is_forgotten_after_a_pause() {
        assert!(is_retried(
            &overdue(),
            Method::PUT,
            Instant::now() + OUTAGE_GAP * 2
        ));
    }

    #[test]
    fn only_an_unpromising_failure_is_counted() {
        for (retry, expected) in [
            (Retry::AFewTimes, FEW_RETRIES),
            (Retry::UntilTheDeadline, 100),
        ] {
            let outages = Outages::default();
            let mut retries = Retries::new(&outages, DEADLINE);
            let wait = |_| {
                retries
                    .after(&Method::GET, Instant::now(), failure(retry, Duration::ZERO))
                    .ok()
            };
            let waits: Vec<Duration> = (0..100).map_while(wait).collect();
            assert_eq!(waits.len(), expected);
            assert!(waits.iter().all(|wait| *wait <= MAX_WAIT));
        }
    }
}
