//! What every other crate stands on: errors, the I/O runtime, the CPU pool, the memory budget and metrics.

mod compute;
mod error;
mod file;
mod give_way;
mod host;
mod io;
mod machine;
mod metrics;
mod rounds;
mod tidying;
mod type_name;

pub use compute::{Compute, Reservation};
pub use error::{Error, ErrorKind, Result, unknown_name};
pub use file::read_exact_at;
pub use give_way::give_way;
pub use host::{
    Instant, Simulation, apart, blocking, now_micros, random, simulate, sleep, spawn, start, within,
};
pub use io::io_runtime;
pub use machine::memory_limit_bytes;
pub use metrics::{Count, Latencies, Latency, Metrics};
pub use rounds::Rounds;
pub use tidying::Tidying;
pub use type_name::type_name;
