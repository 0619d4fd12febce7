//! SQL: conditions that rows pass or fail, and formulas that give new values. Text is parsed (`syntax`), bound to a
//! table's columns (`bind`), and then evaluated on batches (`predicate`) or on the bounds of many rows (`prune`).

mod bind;
mod bounds;
mod compare;
mod filter;
mod formula;
mod key_ranges;
mod literal;
mod predicate;
mod prune;
mod syntax;

pub use bind::Side;
pub use bounds::{Bounds, Rank, canonical, child_values, rank_of_bytes};
pub use filter::Filter;
pub use formula::Formula;
pub use literal::Literal;
pub use syntax::Sql;
