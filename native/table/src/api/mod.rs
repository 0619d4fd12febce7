//! What the bridge calls: a [`Session`] opens a [`Table`]. Each method passes the work on to one function of a lower
//! layer, and puts the table's URI in front of its errors.

mod reads;
mod session;
mod state;
mod table;
mod upkeep;
mod writer;
mod writes;

pub use session::{Session, SessionOptions, SessionStats};
pub use state::TableState;
pub use table::{OpenOptions, Table};
pub use upkeep::IndexBuild;
pub use writer::Writer;
