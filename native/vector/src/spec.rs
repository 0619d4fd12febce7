use tarn_runtime::{Error, Result};

use crate::Metric;
use crate::kmeans::SAMPLES_PER_CENTROID;

const MAX_PARTITIONS: usize = 1 << 20;
const DEFAULT_BITS: u32 = 5;

/// What index to build.
#[derive(Clone, Copy, Debug)]
pub struct IndexSpec {
    pub(crate) metric: Metric,
    pub(crate) dimensions: usize,
    pub(crate) partitions: usize,
    pub(crate) bits: u32,
}

impl IndexSpec {
    /// Fills in what is not given for a table of `rows`.
    pub fn new(
        metric: Metric,
        dimensions: usize,
        rows: u64,
        partitions: Option<usize>,
        bits: Option<u32>,
    ) -> Result<Self> {
        // With the square root, ranking the centroids and scanning a partition cost about the same.
        let partitions = partitions.unwrap_or((rows.isqrt() as usize).clamp(1, MAX_PARTITIONS));
        let bits = bits.unwrap_or(DEFAULT_BITS);
        if !(1..=MAX_PARTITIONS).contains(&partitions) {
            return Err(Error::invalid(format_args!(
                "an index has 1 to {MAX_PARTITIONS} partitions, not {partitions}"
            )));
        }
        if !(1..=8).contains(&bits) {
            return Err(Error::invalid(format_args!("an IVF_RQ index has 1 to 8 bits, not {bits}")));
        }
        if dimensions == 0 {
            return Err(Error::invalid("vectors without dimensions can't be indexed"));
        }
        Ok(Self { metric, dimensions, partitions, bits })
    }

    pub fn bits(&self) -> u32 {
        self.bits
    }

    /// How many random rows to train on, given the memory that the build has.
    pub fn sample_rows(&self, memory_bytes: usize) -> usize {
        // Training holds the sample twice: as it was read, and shuffled.
        let affordable = memory_bytes / (2 * size_of::<f32>() * self.dimensions);
        (self.partitions * SAMPLES_PER_CENTROID).min(affordable).max(self.partitions)
    }
}
