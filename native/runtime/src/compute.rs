use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_task::Runnable;
use futures::FutureExt;
use once_cell::sync::OnceCell;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::host::is_simulated;
use crate::{Error, Latency, Metrics, Result, io_runtime, spawn};

const PERMIT_BYTES: usize = 1024;

/// A session's CPU pool and memory budget, apart from the I/O runtime so that lookups never queue
/// behind a build.
#[derive(Clone)]
pub struct Compute(Arc<Shared>);

struct Shared {
    threads: usize,
    /// Started at first use: a session that only looks rows up has no pool.
    pool: OnceCell<Arc<ThreadPool>>,
    budget: Arc<Semaphore>,
    budget_permits: u32,
    spill_dir: PathBuf,
    metrics: Arc<Metrics>,
}

/// A share of the memory budget, given back when dropped.
pub struct Reservation {
    _permits: OwnedSemaphorePermit,
}

impl Compute {
    pub fn new(
        threads: usize,
        budget_bytes: usize,
        spill_dir: PathBuf,
        metrics: Arc<Metrics>,
    ) -> Self {
        let budget_permits = u32::try_from(budget_bytes / PERMIT_BYTES)
            .unwrap_or(u32::MAX)
            .max(1);
        Self(Arc::new(Shared {
            threads: threads.max(1),
            pool: OnceCell::new(),
            budget: Arc::new(Semaphore::new(budget_permits as usize)),
            budget_permits,
            spill_dir,
            metrics,
        }))
    }

    pub fn threads(&self) -> usize {
        self.0.threads
    }

    pub fn budget_bytes(&self) -> usize {
        self.0.budget_permits as usize * PERMIT_BYTES
    }

    pub fn reserved_bytes(&self) -> usize {
        self.budget_bytes() - self.0.budget.available_permits() * PERMIT_BYTES
    }

    pub fn spill_dir(&self) -> &Path {
        &self.0.spill_dir
    }

    /// Starts `work` on the pool at once, where it may use rayon's parallel iterators. Work that
    /// has not begun when the future is dropped is skipped.
    pub fn run<T, W>(&self, work: W) -> impl Future<Output = Result<T>> + Send + use<T, W>
    where
        T: Send + 'static,
        W: FnOnce() -> Result<T> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let job = move || {
            if !sender.is_closed() {
                let outcome = catch_unwind(AssertUnwindSafe(work));
                let _ =
                    sender.send(outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic))));
            }
        };
        let started = if is_simulated() {
            spawn(async move { job() })
        } else {
            self.pool().map(|pool| pool.spawn_fifo(job))
        };
        async move {
            started?;
            receiver.await.map_err(Error::internal)?
        }
    }

    /// Polls `work` on the pool, so that what it computes holds up no socket. Dropping the future cancels it.
    pub async fn drive<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        if is_simulated() {
            return work.await;
        }
        let (runtime, pool) = (io_runtime()?, self.pool()?.clone());
        let schedule = move |step: Runnable| {
            pool.spawn_fifo(move || {
                let _context = runtime.enter();
                step.run();
            });
        };
        let (first_step, task) = async_task::spawn(AssertUnwindSafe(work).catch_unwind(), schedule);
        first_step.schedule();
        task.await
            .unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
    }

    /// Waits in line for `bytes`, or for the whole budget if that is less. A job reserves once:
    /// waiting for more while holding some could deadlock.
    pub async fn reserve(&self, bytes: usize) -> Result<Reservation> {
        let _timer = self.0.metrics.time(Latency::BudgetWait);
        let wanted = u32::try_from(bytes.div_ceil(PERMIT_BYTES)).unwrap_or(u32::MAX);
        let permits = self
            .0
            .budget
            .clone()
            .acquire_many_owned(wanted.min(self.0.budget_permits));
        permits
            .await
            .map(|_permits| Reservation { _permits })
            .map_err(Error::internal)
    }

    fn pool(&self) -> Result<&Arc<ThreadPool>> {
        self.0.pool.get_or_try_init(|| {
            ThreadPoolBuilder::new()
                .num_threads(self.0.threads)
                .thread_name(|_| "tarn-cpu".to_owned())
                .build()
                .map(Arc::new)
                .map_err(|error| Error::internal(format_args!("cannot start CPU threads: {error}")))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_becomes_an_error_with_its_message() {
        let compute = Compute::new(1, 1 << 20, PathBuf::new(), Metrics::untimed().into());
        let error = compute
            .run::<(), _>(|| panic!("out of {}", "range"))
            .await
            .unwrap_err();
        assert_eq!(error.to_string(), "a bug in Tarn: out of range");
        assert_eq!(compute.run(|| Ok(7)).await.unwrap(), 7);
    }

    #[tokio::test]
    async fn a_driven_future_runs_on_the_pool_before_and_after_it_waits() {
        let compute = Compute::new(1, 1 << 20, PathBuf::new(), Metrics::untimed().into());
        let thread = || std::thread::current().name().map(str::to_owned);
        let work = async move {
            let before = thread();
            crate::sleep(std::time::Duration::from_millis(1)).await;
            Ok([before, thread()])
        };
        assert_eq!(
            compute.drive(work).await.unwrap().map(Option::unwrap),
            ["tarn-cpu"; 2]
        );
    }

    #[tokio::test]
    async fn an_oversized_job_runs_alone() {
        let compute = Compute::new(1, 1 << 20, PathBuf::new(), Metrics::untimed().into());
        let all = compute.reserve(usize::MAX).await.unwrap();

        assert!(compute.reserve(1).now_or_never().is_none());
        drop(all);
        assert!(compute.reserve(1).now_or_never().is_some());
    }
}
