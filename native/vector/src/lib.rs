//! Vector indexes: kernels, training, quantizers, shuffle and search. Rows are only ids here.
//!
//! A [`Builder`] trains a [`Model`] and builds segments with it. A search is [`IndexSearch`] over
//! indexed rows and [`Unindexed`] or [`Query::measure`] over the rest, both into one [`Nearest`].

mod assign;
mod build;
mod encode;
mod format;
mod graph;
mod kernels;
mod kmeans;
mod metric;
mod model;
mod nearest;
mod optimize;
mod partition;
mod probes;
mod progress;
mod quantizer;
#[cfg(test)]
mod recall_tests;
mod schedule;
mod search;
mod segment;
/// Public for its benchmark.
pub mod shuffle;
mod spec;
mod unindexed;

pub use build::{Builder, BuiltSegment};
pub use encode::Vectors;
pub use metric::{Metric, Query};
pub use model::Model;
pub use nearest::{Nearest, Neighbour};
pub use optimize::VectorSource;
pub use progress::{Progress, Stage};
pub use schedule::Scheduler;
pub use search::IndexSearch;
pub use segment::{Allowed, Effort, Segment};
pub use spec::{IndexSpec, IndexType};
pub use unindexed::Unindexed;
