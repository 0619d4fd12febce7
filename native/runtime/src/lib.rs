//! What every other crate stands on: errors, the I/O runtime, the CPU pool and the memory budget.

mod compute;
mod error;
mod io;
mod rounds;

pub use compute::{Compute, Reservation};
pub use error::{Error, ErrorKind, Result, unknown_name};
pub use io::{blocking, io_runtime, start};
pub use rounds::Rounds;
