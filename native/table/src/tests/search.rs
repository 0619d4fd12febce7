use arrow::array::FixedSizeListArray;
use arrow::datatypes::Float32Type;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::*;

/// Around a few centres, away from the origin.
fn clustered(random: &mut SmallRng, count: usize, dimensions: usize) -> Vec<Vec<f32>> {
    let mut vector = |row: usize| -> Vec<f32> {
        (0..dimensions)
            .map(|at| ((row % 13 * at * 7 + row % 13) % 5) as f32 + 4.0 * random.random::<f32>())
            .collect()
    };
    (0..count).map(&mut vector).collect()
}

fn with_vectors(vectors: Vec<Option<Vec<f32>>>, dimensions: usize) -> RecordBatch {
    let rows = rows(0..vectors.len() as i64);
    let lists = vectors.into_iter().map(|vector| vector.map(|vector| vector.into_iter().map(Some)));
    let lists = FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>(lists, dimensions as i32);
    RecordBatch::try_from_iter([("id", rows["id"].clone()), ("n", rows["n"].clone()), ("v", Arc::new(lists))])
        .unwrap()
}

fn search(query: &[f32], limit: usize) -> Search {
    Search {
        column: "v".into(),
        query: query.to_vec(),
        limit,
        probes: None,
        refine: None,
        metric: None,
        read: from(Source::All),
    }
}

fn index(metric: Metric, bits: u32) -> IndexOptions {
    IndexOptions { kind: "ivf_rq".into(), metric, partitions: Some(8), bits: Some(bits) }
}

fn distance(metric: Metric, a: &[f32], b: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(x, y)| f64::from(x * y)).sum::<f64>();
    (match metric {
        Metric::L2 => dot(a, a) + dot(b, b) - 2.0 * dot(a, b),
        Metric::Cosine => 1.0 - dot(a, b) / (dot(a, a) * dot(b, b)).sqrt(),
        Metric::Dot => -dot(a, b),
    }) as f32
}

#[tokio::test]
async fn search_covers_indexed_unindexed_and_pending_rows_by_every_metric() {
    let cases = [
        (Metric::L2, 100, 5, 0.93),
        (Metric::Cosine, 64, 8, 0.97),
        (Metric::Dot, 130, 5, 0.9),
        (Metric::L2, 64, 1, 0.4),
    ];
    for (metric, dimensions, bits, least_recall) in cases {
        let mut random = SmallRng::seed_from_u64(0);
        let vectors = clustered(&mut random, 1500, dimensions);
        let all = with_vectors(vectors.iter().cloned().map(Some).collect(), dimensions);
        let place = Place::new();
        let table = place.create(all.slice(0, 1300)).await;
        table.create_index("v", &index(metric, bits)).await.unwrap();
        table.append(Batches::of(all.slice(1300, 100))).await.unwrap();
        table.ingest(all.slice(1390, 110)).await.unwrap();

        let mut hits = 0;
        for query in clustered(&mut random, 20, dimensions) {
            let mut exact: Vec<(f32, i64)> =
                vectors.iter().map(|vector| distance(metric, &query, vector)).zip(0..).collect();
            exact.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (distances, ids): (Vec<f32>, Vec<i64>) = exact[..10].iter().copied().unzip();

            hits += numbers(&table.search(&search(&query, 10)).await.unwrap(), "n")
                .iter()
                .filter(|id| ids.contains(id))
                .count();
            let refined = table.search(&Search { refine: Some(15), ..search(&query, 10) }).await.unwrap();
            assert_eq!(numbers(&refined, "n"), ids);
            let found = refined["_distance"].as_primitive::<Float32Type>().values();
            assert!(
                found.iter().zip(distances).all(|(found, exact)| (found - exact).abs() <= 1e-3 * exact.abs())
            );
        }
        assert!(hits as f64 / 200.0 >= least_recall, "{metric:?} at {bits} bits: {hits} of 200");
    }
}

#[tokio::test]
async fn vectors_without_a_distance_are_never_found_and_tiny_tables_can_be_indexed() {
    let odd =
        [[1.0, 0.0], [f32::NAN, 0.0], [f32::INFINITY, 0.0], [1e30, 0.0], [0.0, 0.0], [0.0, 3.0], [0.0, 3.0]];
    let vectors = odd.into_iter().map(|vector| Some(vector.to_vec())).chain([None]).collect();
    let place = Place::new();
    let table = place.create(with_vectors(vectors, 2)).await;
    for (metric, expected) in [(Metric::L2, &[0, 4, 5, 6][..]), (Metric::Cosine, &[0, 5, 6])] {
        table.restore_version(1).await.unwrap();
        let search = Search { metric: Some(metric), probes: Some(1), ..search(&[2.0, 0.0], 10) };
        assert_eq!(numbers(&table.search(&search).await.unwrap(), "n"), expected);
        table.create_index("v", &index(metric, 5)).await.unwrap();
        assert_eq!(numbers(&table.search(&search).await.unwrap(), "n"), expected);
    }

    assert_fails(table.search(&search(&[1.0], 1)).await, ErrorKind::SchemaMismatch, "has 1 dimensions");
    assert_fails(table.search(&search(&[0.0, 0.0], 1)).await, ErrorKind::InvalidInput, "all zeros");
    assert_fails(table.search(&search(&[f32::NAN, 0.0], 1)).await, ErrorKind::InvalidInput, "NaN");
    let other_metric = Search { metric: Some(Metric::Dot), ..search(&[1.0, 0.0], 1) };
    assert_fails(
        table.search(&other_metric).await,
        ErrorKind::InvalidInput,
        "the index is for cosine, not dot",
    );
    assert_fails(
        table.create_index("n", &index(Metric::L2, 5)).await,
        ErrorKind::InvalidInput,
        "lists of floats",
    );
}
