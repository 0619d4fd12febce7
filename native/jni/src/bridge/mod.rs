//! How calls and their values cross between Java and Rust. `declaration.rs` lists them all.

mod declaration;
mod decode;
mod encode;
mod macros;
mod wire;

use futures::future::BoxFuture;
use tarn_table::Result;

pub use declaration::CALLS;
pub use decode::Decode;
pub use encode::Encode;
pub use wire::{Reader, Reply, malformed};

/// Takes a handle and a request.
pub type Call = fn(u64, Vec<u8>) -> BoxFuture<'static, Result<Reply>>;

/// The release and its declaration. A jar accepts only a library with the text that it was built from.
pub const BUILD: &str = concat!(
    env!("CARGO_PKG_VERSION"),
    "\n",
    include_str!("declaration.rs")
);
