//! Calls that concern no session.

use tarn_table::Result;

pub async fn release(id: u64) -> Result<()> {
    crate::handles::remove(id);
    Ok(())
}

/// Lets Java's tests see what becomes of a bug.
#[expect(clippy::panic)]
pub async fn panic(message: &str) -> Result<()> {
    panic!("{message}")
}
