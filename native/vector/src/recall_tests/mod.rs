//! Every type of index keeps its recall on skewed data. All partitions are probed, so what is lost is lost by the
//! codes or the graph.

mod data;

use std::sync::Arc;

use data::{DataSet, Skew};
use futures::{StreamExt, stream};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use tarn_runtime::{Compute, Metrics};
use tarn_store::{Registry, StoreLimits};

use crate::*;

const DIMENSIONS: usize = 32;
const QUERIES: usize = 80;
const LIMIT: usize = 10;

/// About a tenth under what each type reaches on normal values.
const LEAST_RECALLS: [(&str, f64); 6] = [
    ("ivf_flat", 0.99),
    ("ivf_sq", 0.9),
    ("ivf_pq", 0.55),
    ("ivf_rq", 0.85),
    ("ivf_hnsw_sq", 0.88),
    ("ivf_hnsw_rq", 0.8),
];

const FAMILY: [Skew; 24] = {
    use Skew::*;
    [
        None,
        Copies(5, 0.0),
        Copies(50, 0.0),
        Copies(50, 0.001),
        Copies(50, 0.03),
        Copies(50, 0.3),
        Sentinel(1e12),
        Outliers(5, 1e4),
        Outliers(100, 100.0),
        Offset(1e4),
        Scaled(1e-12),
        Scaled(1e12),
        UnevenDimensions(1e4),
        WideDimension(1000.0),
        ConstantDimensions,
        HeavyTailedLengths(1.0),
        HeavyTailedValues,
        Sparse,
        Bytes,
        Binary,
        UnevenClusters(30, 3.0),
        UnevenClusters(4, 1e4),
        LowRank(2),
        Zeros(0.3),
    ]
};

fn true_distance(metric: Metric, a: &[f32], b: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| {
        a.iter()
            .zip(b)
            .map(|(x, y)| f64::from(*x) * f64::from(*y))
            .sum::<f64>()
    };
    match metric {
        Metric::L2 => a
            .iter()
            .zip(b)
            .map(|(x, y)| (f64::from(*x) - f64::from(*y)).powi(2))
            .sum(),
        Metric::Cosine => 1.0 - dot(a, b) / (dot(a, a) * dot(b, b)).sqrt(),
        Metric::Dot => -dot(a, b),
    }
}

/// For each query, the distance of its last true neighbour.
fn reaches(data: &DataSet, metric: Metric) -> Vec<f64> {
    let reach = |query: &Vec<f32>| {
        let distances = data
            .vectors
            .iter()
            .map(|vector| true_distance(metric, query, vector));
        let mut distances: Vec<f64> = distances.filter(|distance| !distance.is_nan()).collect();
        *distances
            .select_nth_unstable_by(LIMIT - 1, f64::total_cmp)
            .1
    };
    data.queries.iter().map(reach).collect()
}

async fn build(vectors: &[Vec<f32>], spec: IndexSpec) -> Segment {
    let metrics = Arc::new(Metrics::untimed());
    let limits = StoreLimits {
        cache_bytes: 1 << 26,
        second_cache: None,
        second_cache_bytes: 0,
        max_requests: 8,
        stand_in: None,
    };
    let registry = Registry::new(&limits, &metrics).unwrap();
    let object = registry
        .folder("memory://recall", &Default::default())
        .await
        .unwrap()
        .object("segment");
    let scheduler = Scheduler::new(Compute::new(1, 1 << 30, std::env::temp_dir(), metrics));
    let builder = Builder {
        scheduler,
        progress: Arc::default(),
    };
    let rows = vectors.len() as u64;
    let sample = async |count| {
        Ok(vectors
            .sample(&mut SmallRng::seed_from_u64(0), count)
            .flatten()
            .copied()
            .collect())
    };
    let model = builder
        .train(spec, None, rows, sample)
        .await
        .unwrap()
        .unwrap();
    let input = stream::iter([Ok(Vectors {
        row_ids: (0..rows).collect(),
        values: Box::new(vectors.concat()),
    })]);
    let built = builder
        .build(Arc::new(model), rows, input.boxed(), object.upload())
        .await
        .unwrap();
    Segment::open(object, built.head).await.unwrap()
}

/// Any copy of a true neighbour counts as one.
async fn recall(data: &DataSet, reaches: &[f64], spec: IndexSpec) -> f64 {
    let segments = [build(&data.vectors, spec).await];
    let source = |row_ids: Vec<u64>| {
        let values: Vec<f32> = row_ids
            .iter()
            .flat_map(|row| &data.vectors[*row as usize])
            .copied()
            .collect();
        stream::iter([Ok(Vectors {
            row_ids,
            values: Box::new(values),
        })])
        .boxed()
    };
    let effort = Effort {
        probes: Some(spec.partitions),
        graph_width: None,
    };
    let search = IndexSearch {
        segments: &segments,
        limit: LIMIT,
        refine: None,
        effort,
        allowed: None,
        source: &source,
    };
    let mut hits = 0;
    for (query, reach) in data.queries.iter().zip(reaches) {
        for found in search
            .run(&Query::new(spec.metric, query).unwrap())
            .await
            .unwrap()
            .into_sorted()
        {
            let distance = true_distance(spec.metric, query, &data.vectors[found.row_id as usize]);
            hits += usize::from(distance <= reach + 1e-6 * reach.abs());
        }
    }
    hits as f64 / (data.queries.len() * LIMIT) as f64
}

/// Names each type that falls short. Without `partitions`, each type has its default number.
async fn shortfalls(
    skew: Skew,
    seed: u64,
    rows: usize,
    metric: Metric,
    partitions: Option<usize>,
) -> Vec<String> {
    let data = skew.draw(seed, rows, DIMENSIONS, QUERIES);
    let (reaches, mut shortfalls) = (reaches(&data, metric), Vec::new());
    for (name, least) in LEAST_RECALLS {
        let kind: IndexType = name.parse().unwrap();
        let partitions = partitions.unwrap_or(kind.default_partitions(rows as u64));
        let spec = IndexSpec::new(kind, metric, DIMENSIONS, partitions, None).unwrap();
        let recall = recall(&data, &reaches, spec).await;
        if recall < least {
            shortfalls.push(format!("{name} by {metric:?} on {skew:?}: {recall}"));
        }
    }
    shortfalls
}

#[tokio::test]
async fn every_type_holds_its_recall_on_every_skew() {
    let mut all = Vec::new();
    for (seed, skew) in (0..).zip(FAMILY) {
        for metric in [Metric::L2, Metric::Cosine, Metric::Dot] {
            all.extend(shortfalls(skew, seed, 3000, metric, None).await);
        }
    }
    assert!(all.is_empty(), "{all:#?}");
}

#[tokio::test]
async fn two_hundred_vectors_that_are_stored_fifty_times_each_are_found() {
    assert_eq!(
        shortfalls(Skew::Copies(50, 0.0), 1, 10_000, Metric::L2, Some(8)).await,
        [""; 0]
    );
}

#[tokio::test]
async fn one_huge_vector_does_not_blur_the_others() {
    assert_eq!(
        shortfalls(Skew::Sentinel(1e6), 1, 5000, Metric::L2, None).await,
        [""; 0]
    );
}
