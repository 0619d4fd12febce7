//! Time, chance and tasks. Tables get them nowhere else, so a simulation can put itself in the machine's
//! place, and replay a whole run from one seed.

use std::cell::Cell;
use std::pin::pin;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures::FutureExt;
use futures::future::{BoxFuture, Either, select};
use tokio::sync::Semaphore;

use crate::give_way::IS_BLOCKING;
use crate::{Error, Result, io_runtime};

/// Stands in for the machine, on one thread.
pub trait Simulation {
    fn now(&self) -> std::time::Instant;
    fn now_micros(&self) -> u64;
    fn random(&self) -> u64;
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()>;
    fn spawn(&self, task: BoxFuture<'static, ()>);
}

thread_local!(static SIMULATION: Cell<Option<&'static dyn Simulation>> = const { Cell::new(None) });

/// `None` gives this thread the machine back.
pub fn simulate(simulation: Option<&'static dyn Simulation>) {
    SIMULATION.set(simulation);
}

pub(crate) fn is_simulated() -> bool {
    SIMULATION.get().is_some()
}

/// A reading of the clock that never goes back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(std::time::Instant);

impl Instant {
    pub fn now() -> Self {
        Self(
            SIMULATION
                .get()
                .map_or_else(std::time::Instant::now, Simulation::now),
        )
    }

    pub fn elapsed(self) -> Duration {
        Self::now().0 - self.0
    }
}

/// Microseconds since 1970, by this machine's clock.
pub fn now_micros() -> u64 {
    let real = || {
        SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .map_or(0, |since| since.as_micros() as u64)
    };
    SIMULATION.get().map_or_else(real, Simulation::now_micros)
}

pub fn random() -> u64 {
    // From the system each time: processes that are restored from one snapshot share any generator's state.
    SIMULATION.get().map_or_else(
        || getrandom::u64().unwrap_or_else(|_| rand::random()),
        Simulation::random,
    )
}

pub async fn sleep(duration: Duration) {
    match SIMULATION
        .get()
        .map(|simulation| simulation.sleep(duration))
    {
        Some(simulated) => simulated.await,
        None => tokio::time::sleep(duration).await,
    }
}

/// `None` if the time ran out first.
pub async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(work), pin!(sleep(limit))).await {
        Either::Left((value, _)) => Some(value),
        Either::Right(_) => None,
    }
}

/// Starts a task that nobody waits for.
pub fn spawn(task: impl Future<Output = ()> + Send + 'static) -> Result<()> {
    match SIMULATION.get() {
        Some(simulation) => simulation.spawn(task.boxed()),
        None => drop(io_runtime()?.spawn(task)),
    }
    Ok(())
}

/// Starts `work` at once, so that it goes on while its owner is busy. Dropping the future cancels it.
pub fn start<T, Work>(work: Work) -> impl Future<Output = Result<T>> + Send
where
    T: Send + 'static,
    Work: Future<Output = Result<T>> + Send + 'static,
{
    let (task, outcome) = work.remote_handle();
    let started = spawn(task);
    async move {
        started?;
        outcome.await
    }
}

/// Runs a long file operation where it holds up no socket.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if is_simulated() {
        return work();
    }
    io_runtime()?
        .spawn_blocking(|| {
            IS_BLOCKING.set(true);
            work()
        })
        .await
        .map_err(Error::internal)?
}

/// Runs `work` on a thread of its own, so that what it computes holds up no socket.
pub async fn apart<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    /// Each takes a blocking thread and needs others for its files, so they must never take all.
    static RUNNING: Semaphore = Semaphore::const_new(4);
    if is_simulated() {
        return work.await;
    }
    let _running = RUNNING.acquire().await;
    blocking(move || io_runtime()?.block_on(work)).await
}
