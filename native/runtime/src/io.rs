use once_cell::sync::OnceCell;
use tokio::runtime::{Builder, Runtime};

use crate::{Error, Result};

/// These threads only move bytes. A Spark host with many executors must not get one a core in each.
const MAX_WORKERS: usize = 8;
/// For file operations. Each worker gets this many, and there are never fewer than for two.
const BLOCKING_THREADS_PER_WORKER: usize = 4;

/// The one runtime that drives the sockets and timers of every session.
pub fn io_runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceCell<Runtime> = OnceCell::new();
    RUNTIME.get_or_try_init(|| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Builder::new_multi_thread()
            .worker_threads(cores.min(MAX_WORKERS))
            .max_blocking_threads(cores.clamp(2, MAX_WORKERS) * BLOCKING_THREADS_PER_WORKER)
            .thread_name("tarn-io")
            .enable_all()
            .build()
            .map_err(|error| Error::internal(format_args!("cannot start I/O threads: {error}")))
    })
}
