//! What every other crate stands on: errors, the I/O runtime, the CPU pool, the memory budget and metrics.

mod compute;
mod error;
mod io;
mod machine;
mod metrics;
mod rounds;

pub use compute::{Compute, Reservation};
pub use error::{Error, ErrorKind, Result, unknown_name};
pub use io::{blocking, io_runtime, start};
pub use machine::memory_limit_bytes;
pub use metrics::{Count, Latencies, Latency, Metrics};
pub use rounds::Rounds;
