use std::str::FromStr;

use tarn_runtime::{Error, Result, unknown_name};

use crate::Metric;

const MAX_PARTITIONS: usize = 1 << 20;
/// Large enough for a graph to beat a scan, and small enough that all cores get some to build.
const GRAPH_PARTITION_ROWS: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Code {
    Flat,
    Scalar,
    Product,
    RaBitQ,
}

/// How vectors are coded, and whether each partition has a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexType {
    name: &'static str,
    pub(crate) code: Code,
    pub(crate) has_graph: bool,
}

impl IndexType {
    const ALL: [Self; 6] = [
        Self {
            name: "ivf_flat",
            code: Code::Flat,
            has_graph: false,
        },
        Self {
            name: "ivf_sq",
            code: Code::Scalar,
            has_graph: false,
        },
        Self {
            name: "ivf_pq",
            code: Code::Product,
            has_graph: false,
        },
        Self {
            name: "ivf_rq",
            code: Code::RaBitQ,
            has_graph: false,
        },
        Self {
            name: "ivf_hnsw_sq",
            code: Code::Scalar,
            has_graph: true,
        },
        Self {
            name: "ivf_hnsw_rq",
            code: Code::RaBitQ,
            has_graph: true,
        },
    ];

    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether its codes are learnt from the rows that it is trained on.
    pub fn has_codebooks(self) -> bool {
        self.code == Code::Product
    }

    /// Without a graph, the square root makes ranking the centroids and scanning a partition cost alike.
    pub fn default_partitions(self, rows: u64) -> usize {
        let partitions = if self.has_graph {
            (rows / GRAPH_PARTITION_ROWS).min(rows.isqrt())
        } else {
            rows.isqrt()
        };
        (partitions as usize).clamp(1, MAX_PARTITIONS)
    }
}

impl FromStr for IndexType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|kind| kind.name == name);
        found.ok_or_else(|| {
            Error::invalid(unknown_name("index type", name, Self::ALL.map(Self::name)))
        })
    }
}

/// What index to build.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IndexSpec {
    pub kind: IndexType,
    pub metric: Metric,
    pub dimensions: usize,
    pub partitions: usize,
    /// For each dimension.
    pub bits: u32,
}

impl IndexSpec {
    pub fn new(
        kind: IndexType,
        metric: Metric,
        dimensions: usize,
        partitions: usize,
        bits: Option<u32>,
    ) -> Result<Self> {
        let (allowed, default) = match kind.code {
            Code::Flat => (32..=32, 32),
            Code::Scalar => (8..=8, 8),
            Code::Product => (2..=2, 2),
            Code::RaBitQ => (1..=8, 5),
        };
        let bits = bits.unwrap_or(default);
        if !allowed.contains(&bits) {
            let (least, most) = allowed.into_inner();
            let allowed = if least == most {
                most.to_string()
            } else {
                format!("{least} to {most}")
            };
            return Err(Error::invalid(format_args!(
                "{} has {allowed} bits a dimension, not {bits}",
                kind.name
            )));
        }
        if !(1..=MAX_PARTITIONS).contains(&partitions) {
            return Err(Error::invalid(format_args!(
                "an index has 1 to {MAX_PARTITIONS} partitions, not {partitions}"
            )));
        }
        if dimensions == 0 {
            return Err(Error::invalid(
                "vectors without dimensions can't be indexed",
            ));
        }
        Ok(Self {
            kind,
            metric,
            dimensions,
            partitions,
            bits,
        })
    }
}
