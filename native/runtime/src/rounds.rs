//! Lets concurrent callers share one request: a version check, a view or a WAL PUT.
//!
//! One round is in flight, and a caller only joins a round that has not been sent. So whatever a
//! round learns is at least as new as the start of each call in it.
//!
//! Callers in a loop would split into two groups that take turns, each waiting two trips a call:
//!
//! ```text
//! round 1: A        B..L arrive and wait
//! round 2: B..L     A comes back just too late, and waits
//! ```
//!
//! So between slow rounds the worker lingers until as many callers wait as it has just seen.

use std::mem;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use crate::{Error, Instant, Result, spawn, within};

const MAX_LINGER: Duration = Duration::from_millis(2);
/// Timers tick in milliseconds, so after a quicker round lingering costs more than it saves.
const SLOW_ROUND: Duration = Duration::from_micros(500);

type Waiter<In, Out> = (In, oneshot::Sender<Result<Out>>);

pub struct Rounds<In, Out>(Arc<Shared<In, Out>>);

struct Shared<In, Out> {
    queue: Mutex<Queue<In, Out>>,
    arrival: Notify,
}

struct Queue<In, Out> {
    /// One entry for each call in progress.
    waiting: Vec<Waiter<In, Out>>,
    has_worker: bool,
}

impl<In, Out> Default for Rounds<In, Out> {
    fn default() -> Self {
        Self(Arc::new(Shared {
            queue: Mutex::default(),
            arrival: Notify::new(),
        }))
    }
}

impl<In, Out> Default for Queue<In, Out> {
    fn default() -> Self {
        Self {
            waiting: Vec::new(),
            has_worker: false,
        }
    }
}

impl<In: Send + 'static, Out: Clone + Send + 'static> Rounds<In, Out> {
    /// Adds `input` to the next round. All callers pass the same `work`. It runs in a task of its
    /// own, so a caller that gives up strands nobody.
    pub async fn join<Work, Round>(&self, input: In, work: Work) -> Result<Out>
    where
        Work: Fn(Vec<In>) -> Round + Send + 'static,
        Round: Future<Output = Result<Out>> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let had_worker = {
            let mut queue = self.0.queue.lock();
            queue.waiting.push((input, sender));
            mem::replace(&mut queue.has_worker, true)
        };
        if had_worker {
            self.0.arrival.notify_one();
        } else {
            spawn(self.0.clone().serve(work))
                .inspect_err(|_| *self.0.queue.lock() = Queue::default())?;
        }
        receiver.await.map_err(Error::internal)?
    }
}

impl<In, Out: Clone> Shared<In, Out> {
    async fn serve<Round: Future<Output = Result<Out>>>(
        self: Arc<Self>,
        work: impl Fn(Vec<In>) -> Round,
    ) {
        while let Some(round) = self.take_round() {
            let (inputs, senders): (Vec<_>, Vec<_>) = round.into_iter().unzip();
            let sent = Instant::now();
            let outcome = AssertUnwindSafe(work(inputs)).catch_unwind().await;
            let outcome = outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic)));
            let took = sent.elapsed();
            let callers = senders.len() + self.waiting();
            for sender in senders {
                let _ = sender.send(outcome.clone());
            }
            if took >= SLOW_ROUND {
                within(MAX_LINGER.min(took / 8), self.gather(callers)).await;
            }
        }
    }

    fn take_round(&self) -> Option<Vec<Waiter<In, Out>>> {
        let mut queue = self.queue.lock();
        queue.has_worker = !queue.waiting.is_empty();
        queue.has_worker.then(|| mem::take(&mut queue.waiting))
    }

    fn waiting(&self) -> usize {
        self.queue.lock().waiting.len()
    }

    async fn gather(&self, callers: usize) {
        while self.waiting() < callers {
            self.arrival.notified().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::poll;
    use tokio::sync::{Semaphore, mpsc};

    use super::*;

    #[tokio::test]
    async fn late_callers_share_the_next_round_even_if_the_first_gives_up() {
        let rounds = Rounds::<u32, Vec<u32>>::default();
        let (started, mut starts) = mpsc::unbounded_channel();
        let gate = Arc::new(Semaphore::new(0));
        let work_gate = gate.clone();
        let work = move |inputs| {
            started.send(()).unwrap();
            work_gate.clone().acquire_owned().map(|_| Ok(inputs))
        };

        let mut first = Box::pin(rounds.join(1, work.clone()));
        assert!(poll!(&mut first).is_pending());
        starts.recv().await.unwrap();
        let mut late = Box::pin(futures::future::try_join(
            rounds.join(2, work.clone()),
            rounds.join(3, work),
        ));
        assert!(poll!(&mut late).is_pending());
        drop(first);
        gate.add_permits(1);

        assert_eq!(late.await.unwrap(), (vec![2, 3], vec![2, 3]));
    }
}
