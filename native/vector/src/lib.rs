//! Vector indexes: kernels, training, quantizers, shuffle and search. Rows are only ids here.
//!
//! A build is [`Model::train`] and then [`build_segment`]. A search is [`Segment::search`] over
//! indexed rows and [`Query::distance`] over the rest, both into one [`Nearest`].

mod build;
mod format;
mod kernels;
mod kmeans;
mod metric;
mod model;
mod nearest;
mod partition;
mod rabitq;
mod rotation;
mod segment;
mod shuffle;
mod spec;

pub use build::{BuiltSegment, Vectors, build_segment};
pub use metric::{Metric, Query};
pub use model::Model;
pub use nearest::{Nearest, Neighbour};
pub use segment::Segment;
pub use spec::IndexSpec;
