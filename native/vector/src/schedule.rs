//! Builds partitions in any order, and hands them on strictly in order.
//!
//! A window is admitted, with memory for all of its partitions, before it is read. Its partitions then
//! take an entry each, *in order*, and keep it until their result has been handed on. So the earliest
//! unfinished partition of a build always has all that it needs, and no later one can starve it. Both
//! lines are first come, first served across the session, so builds take turns and none can deadlock:
//! whatever holds memory or an entry is waiting only for the CPU or for its own consumer.

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{Compute, Error, Reservation, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MAX_DECODED_KIB: u32 = 512 << 10;

/// What all of a session's builds share.
#[derive(Clone)]
pub struct Scheduler {
    pub(crate) compute: Compute,
    decoded_kib: Arc<Semaphore>,
    entries: Arc<Semaphore>,
    entry_count: usize,
}

pub(crate) struct Window<Input> {
    /// One that needs more than there is runs alone.
    pub memory_bytes: usize,
    /// Not polled until the window is admitted. It gives each partition's input.
    pub read: BoxFuture<'static, Result<Vec<Input>>>,
}

/// A result, which counts against the bounds until it is dropped.
pub(crate) struct Entry<Output> {
    pub output: Output,
    _entry: OwnedSemaphorePermit,
    _memory: Admission,
}

type Admission = Arc<(OwnedSemaphorePermit, Reservation)>;

impl Scheduler {
    pub fn new(compute: Compute) -> Self {
        Self::with_entries(2 * compute.threads(), compute)
    }

    fn with_entries(entry_count: usize, compute: Compute) -> Self {
        let decoded_kib = Arc::new(Semaphore::new(MAX_DECODED_KIB as usize));
        Self {
            compute,
            decoded_kib,
            entries: Arc::new(Semaphore::new(entry_count)),
            entry_count,
        }
    }

    /// The consumer must drop each entry before it asks for the next.
    pub(crate) fn run<Input: Send + 'static, Output: Send + 'static>(
        &self,
        windows: Vec<Window<Input>>,
        build: impl Fn(Input) -> Result<Output> + Clone + Send + Sync + 'static,
    ) -> BoxStream<'_, Result<Entry<Output>>> {
        let admit = move |Window { memory_bytes, read }| async move {
            let kib = (memory_bytes >> 10).min(MAX_DECODED_KIB as usize) as u32;
            let decoded = self
                .decoded_kib
                .clone()
                .acquire_many_owned(kib)
                .await
                .map_err(Error::internal)?;
            let memory: Admission = Arc::new((decoded, self.compute.reserve(memory_bytes).await?));
            let inputs: Vec<_> = read
                .await?
                .into_iter()
                .map(|input| Ok((input, memory.clone())))
                .collect();
            Ok::<_, Error>(stream::iter(inputs))
        };
        let start = move |(input, _memory): (Input, Admission)| {
            let build = build.clone();
            async move {
                let _entry = self
                    .entries
                    .clone()
                    .acquire_owned()
                    .await
                    .map_err(Error::internal)?;
                Ok(self.compute.run(move || {
                    Ok(Entry {
                        output: build(input)?,
                        _entry,
                        _memory,
                    })
                }))
            }
        };
        stream::iter(windows)
            .then(admit)
            .try_flatten()
            .and_then(start)
            .try_buffered(self.entry_count)
            .boxed()
    }
}

#[cfg(test)]
mod tests {
    use std::future::ready;
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::{Barrier, mpsc};

    use futures::FutureExt;
    use parking_lot::Mutex;

    use super::*;

    const BUDGET: usize = 1 << 20;

    fn scheduler(entries: usize) -> Scheduler {
        Scheduler::with_entries(
            entries,
            Compute::new(
                2,
                BUDGET,
                Default::default(),
                tarn_runtime::Metrics::untimed().into(),
            ),
        )
    }

    fn window<T: Send + 'static>(
        memory_bytes: usize,
        inputs: impl Iterator<Item = T>,
    ) -> Window<T> {
        Window {
            memory_bytes,
            read: ready(Ok(inputs.collect())).boxed(),
        }
    }

    #[derive(Default)]
    struct Census {
        alive: AtomicUsize,
        most: AtomicUsize,
    }

    struct Counted(usize, Arc<Census>);

    impl Counted {
        fn new(value: usize, census: &Arc<Census>) -> Self {
            census
                .most
                .fetch_max(census.alive.fetch_add(1, SeqCst) + 1, SeqCst);
            Self(value, census.clone())
        }
    }

    impl Drop for Counted {
        fn drop(&mut self) {
            self.1.alive.fetch_sub(1, SeqCst);
        }
    }

    #[tokio::test]
    async fn at_a_cap_of_one_a_window_of_thousands_holds_one_result_at_a_time() {
        let (scheduler, census) = (scheduler(1), Arc::<Census>::default());
        let counting = census.clone();
        let results = scheduler.run(vec![window(1, 0..3000)], move |input| {
            Ok(Counted::new(input, &counting))
        });
        let values: Vec<usize> = results
            .map_ok(|entry| entry.output.0)
            .try_collect()
            .await
            .unwrap();
        assert_eq!((values, census.most.load(SeqCst)), ((0..3000).collect(), 1));
    }

    #[tokio::test]
    async fn a_slow_first_partition_stops_no_admitted_work_and_still_comes_first() {
        let (done, others) = mpsc::channel();
        let others = Arc::new(Mutex::new(others));
        // It ends only after the three others that have an entry, one of them from the next window.
        let build = move |input: usize| {
            match input {
                0 => assert_eq!(others.lock().iter().take(3).collect::<Vec<_>>(), [1, 2, 3]),
                _ => _ = done.send(input),
            }
            Ok(input)
        };
        let scheduler = scheduler(4);
        let results = scheduler.run(vec![window(1, 0..3), window(1, 3..9)], build);
        assert_eq!(
            results
                .map_ok(|entry| entry.output)
                .try_collect::<Vec<_>>()
                .await
                .unwrap(),
            (0..9).collect::<Vec<_>>()
        );
    }

    #[tokio::test]
    async fn one_window_uses_all_workers() {
        let (scheduler, both) = (scheduler(4), Arc::new(Barrier::new(2)));
        let results = scheduler.run(vec![window(BUDGET, 0..2)], move |_| {
            Ok(both.wait().is_leader())
        });
        assert_eq!(
            results
                .filter(|entry| ready(entry.as_ref().unwrap().output))
                .count()
                .await,
            1
        );
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn many_builds_share_one_entry_and_oversized_windows_run_alone() {
        let (scheduler, census) = (scheduler(1), Arc::<Census>::default());
        let build = |_| {
            let (scheduler, census) = (scheduler.clone(), census.clone());
            let oversized = move |number| {
                let census = census.clone();
                let read = async move {
                    Ok(std::iter::repeat_n(Arc::new(Counted::new(number, &census)), 3).collect())
                };
                Window {
                    memory_bytes: 9 * BUDGET,
                    read: read.boxed(),
                }
            };
            tokio::spawn(async move {
                scheduler
                    .run((0..20).map(oversized).collect(), |input: Arc<Counted>| {
                        Ok(input.0)
                    })
                    .count()
                    .await
            })
        };
        let counts = futures::future::try_join_all((0..8).map(build))
            .await
            .unwrap();
        assert_eq!((counts, census.most.load(SeqCst)), (vec![60; 8], 1));
    }
}
