//! Indexes that were built while their table was near empty.

use super::*;
use crate::log::Commit;

const ROWS: usize = 6000;

async fn partitions(table: &Table) -> u32 {
    table.info().await.unwrap().indexes[0].partitions
}

#[tokio::test]
async fn partitions_get_a_sound_size_however_few_rows_the_index_began_with() {
    let (vectors, queries) = (clustered(0, ROWS, 16), clustered(1, 20, 16));
    let (all, truth) = (
        with_vectors(&vectors),
        truth(Metric::L2, &vectors, &queries, |_| true),
    );
    let asking = |kind, partitions| IndexOptions {
        partitions,
        ..options(kind, Metric::L2)
    };
    let given = |kind| IndexOptions {
        centroids: Some(vectors[..64].to_vec()),
        ..asking(kind, None)
    };
    // By default, 6,000 rows get 77 partitions, or one with a graph.
    let cases = [
        (0, given("ivf_sq"), 50..=90),
        (1, given("ivf_sq"), 50..=90),
        (100, given("ivf_sq"), 50..=90),
        (100, given("ivf_hnsw_sq"), 50..=90),
        (1, asking("ivf_sq", None), 50..=90),
        (10, asking("ivf_sq", Some(64)), 50..=90),
        (1, asking("ivf_hnsw_sq", None), 1..=1),
        (3, asking("ivf_pq", None), 77..=77),
    ];
    for (first_rows, options, expected) in cases {
        let (place, name) = (
            Place::new(),
            format!("{} on {first_rows}", options.kind.name()),
        );
        let least_recall = if options.kind.has_codebooks() {
            0.55
        } else {
            0.9
        };
        let table = place.create(all.slice(0, first_rows)).await;
        build(&table, Some(options)).await.unwrap();
        table
            .append(Batches::of(all.slice(first_rows, ROWS - first_rows)))
            .await
            .unwrap();
        build(&table, None).await.unwrap();

        let (partitions, recall) = (
            partitions(&table).await,
            recall(&found(&table, search(&queries)).await, &truth),
        );
        assert!(
            expected.contains(&partitions) && recall > least_recall,
            "{name}: {partitions}, {recall}"
        );
    }
}

#[tokio::test]
async fn given_centroids_stay_while_the_table_is_small() {
    let (vectors, place) = (clustered(0, 200, 16), Place::new());
    let table = place.create(with_vectors(&vectors).slice(0, 0)).await;
    let centroids = Some(clustered(1, 64, 16));
    build(
        &table,
        Some(IndexOptions {
            partitions: None,
            centroids,
            ..options("ivf_rq", Metric::L2)
        }),
    )
    .await
    .unwrap();
    table
        .append(Batches::of(with_vectors(&vectors)))
        .await
        .unwrap();
    build(&table, None).await.unwrap();
    assert_eq!(partitions(&table).await, 64);
}

#[tokio::test]
async fn maintain_mends_an_index_that_was_stored_with_a_partition_for_each_row() {
    let place = Place::new();
    let table = place.create(with_vectors(&clustered(0, 1000, 4))).await;
    build(
        &table,
        Some(IndexOptions {
            partitions: Some(1000),
            ..options("ivf_rq", Metric::L2)
        }),
    )
    .await
    .unwrap();
    let as_begun_empty = |commit: &Commit| {
        let mut draft = commit.draft()?;
        draft.content.vector_settings.clear();
        draft.content.indexes[0].trained_rows = 0;
        draft.content.indexes[0].trained_partitions = 64;
        Ok(draft)
    };
    table
        .transactor
        .change_manifest("index build", as_begun_empty)
        .await
        .unwrap();

    assert_eq!(
        table
            .maintain(Duration::ZERO)
            .await
            .unwrap()
            .indexes_optimized,
        ["v"]
    );
    assert_eq!(
        (
            partitions(&table).await,
            table.info().await.unwrap().maintenance_due
        ),
        (64, vec![])
    );
}
