//! Vector indexes of a table: feeds a column to the vector crate, and commits what comes back.

mod column;
mod growth;
mod jobs;
mod optimize;
mod settings;
mod steps;

pub(crate) use column::VectorColumn;
pub use jobs::IndexJob;
pub(crate) use jobs::IndexJobs;
use tarn_vector::{IndexKind, Metric};

#[derive(Clone, PartialEq)]
pub struct IndexOptions {
    pub kind: IndexKind,
    /// Defaults to the column's, and becomes the column's.
    pub metric: Option<Metric>,
    pub partitions: Option<usize>,
    pub bits: Option<u32>,
    /// To use instead of training any.
    pub centroids: Option<Vec<Vec<f32>>>,
}
