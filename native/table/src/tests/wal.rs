use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use futures::future::join_all;

use super::*;

#[tokio::test]
async fn a_base_hit_opens_no_generation_and_a_miss_opens_each_once() {
    let place = Place::new();
    let writer = place.create(rows([0])).await;
    for id in 1..=20 {
        writer.ingest(rows([id])).await.unwrap();
    }
    let table = place.open().await;
    assert_eq!(get(&table, 0, Source::All).await, Some(0));
    assert_eq!(
        table
            .session
            .resources
            .metrics
            .get(Count::GenerationsOpened),
        0
    );

    assert_eq!(
        join_all((0..8).map(|_| get(&table, 99, Source::All))).await,
        [None; 8]
    );
    assert_eq!(get(&table, 20, Source::Wal).await, Some(20));
    assert_eq!(
        table
            .session
            .resources
            .metrics
            .get(Count::GenerationsOpened),
        20
    );
}

#[tokio::test]
async fn the_base_wins_and_then_the_first_pending_row() {
    let place = Place::new();
    let table = place.create(pairs([(1, 10)])).await;
    table.ingest(pairs([(1, 11), (2, 20)])).await.unwrap();
    table.ingest(pairs([(2, 21), (3, 30)])).await.unwrap();
    assert_fails(
        table.ingest(pairs([(4, 40), (4, 41)])).await,
        ErrorKind::DuplicateKey,
        "key-4",
    );

    assert_eq!(
        numbers(&scan(&table, Source::All).await.unwrap(), "n"),
        [10, 20, 30]
    );
    assert_eq!(get(&table, 1, Source::Wal).await, None);
    table.merge_wal().await.unwrap();
    assert_eq!(
        numbers(&scan(&table, Source::Base).await.unwrap(), "n"),
        [10, 20, 30]
    );
}

#[tokio::test]
async fn past_the_backlog_limit_ingest_merges_or_fails() {
    let place = Place::new();
    place.create(rows([])).await;
    let limited = |auto_merge| {
        place.open_with(OpenOptions {
            backlog_limit: 3,
            auto_merge: Some(auto_merge),
            ..Place::options()
        })
    };
    let manual = limited(false).await.unwrap();
    for id in 0..3 {
        manual.ingest(rows([id])).await.unwrap();
    }
    assert_fails(
        manual.ingest(rows([3])).await,
        ErrorKind::BacklogFull,
        "3 generations are pending",
    );

    limited(true)
        .await
        .unwrap()
        .ingest(rows([3]))
        .await
        .unwrap();
    assert!(manual.count(Source::Base, None).await.unwrap() >= 3);
    manual.ingest(rows([4])).await.unwrap();
}

#[tokio::test]
async fn a_read_whose_generation_has_vanished_finds_the_row_in_the_new_base() {
    let place = Place::new();
    let other = place.create(rows([])).await;
    other.ingest(rows([1])).await.unwrap();
    let freshness = Freshness::Within(Duration::MAX);
    let table = place
        .open_with(OpenOptions {
            freshness,
            ..Place::options()
        })
        .await
        .unwrap();
    let counter = place
        .open_with(OpenOptions {
            freshness,
            ..Place::options()
        })
        .await
        .unwrap();
    counter.snapshot().await.unwrap();
    let at = At::Snapshot(table.snapshot().await.unwrap().1);

    other.merge_wal().await.unwrap();
    assert_eq!(other.clean_up(Duration::ZERO).await.unwrap().generations, 1);

    assert_eq!(get(&table, 1, Source::All).await, Some(1));
    assert_eq!(counter.count(Source::All, None).await.unwrap(), 1);
    let fixed = table
        .session
        .open(
            place.uri(),
            OpenOptions {
                at,
                ..Place::options()
            },
        )
        .await
        .unwrap();
    assert_fails(
        fixed.count(Source::All, None).await,
        ErrorKind::SnapshotExpired,
        "no longer stored",
    );
}

#[tokio::test]
async fn a_writer_that_slept_through_an_epoch_writes_again() {
    let place = Place::new();
    let (sleeper, other) = (place.create(rows([])).await, place.open().await);
    sleeper.ingest(rows([0])).await.unwrap();
    for id in 1..10 {
        other.ingest(rows([id])).await.unwrap();
    }
    other.merge_wal().await.unwrap();
    let wal = other.snapshots().known().manifest.wal.clone();
    assert_eq!(
        (wal.oldest_epoch, wal.epoch, wal.positions.len()),
        (1, 1, 0)
    );

    sleeper.ingest(rows([10])).await.unwrap();

    assert_eq!(
        sleeper
            .session
            .resources
            .metrics
            .get(Count::GenerationsWritten),
        3
    );
    assert_eq!(get(&other, 10, Source::All).await, Some(10));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn no_acknowledged_row_is_ever_unseen_while_others_merge() {
    const WRITERS: i64 = 3;
    const ROWS_EACH: i64 = 120;
    let place = Arc::new(Place::new());
    place.create(rows([])).await;
    let acknowledged = Arc::new([const { AtomicI64::new(0) }; WRITERS as usize]);
    let is_done = Arc::new(AtomicBool::new(false));

    let write = |writer: i64| {
        let (place, acknowledged) = (place.clone(), acknowledged.clone());
        tokio::spawn(async move {
            let table = place.open().await;
            for row in 0..ROWS_EACH {
                table
                    .ingest(rows([writer * ROWS_EACH + row]))
                    .await
                    .unwrap();
                acknowledged[writer as usize].store(row + 1, Ordering::SeqCst);
            }
        })
    };
    let watch = |merges: bool| {
        let (place, acknowledged, is_done) = (place.clone(), acknowledged.clone(), is_done.clone());
        tokio::spawn(async move {
            let table = place.open().await;
            while !is_done.load(Ordering::SeqCst) {
                let counts = acknowledged
                    .iter()
                    .map(|count| count.load(Ordering::SeqCst));
                let ids: Vec<i64> = (0..)
                    .zip(counts)
                    .flat_map(|(writer, count)| (writer * ROWS_EACH..).take(count as usize))
                    .collect();
                let source = if merges {
                    table.merge_wal().await.map(|_| Source::Base).unwrap()
                } else {
                    Source::All
                };
                let found = table
                    .get(
                        &ids.iter().copied().map(key).collect::<Vec<_>>(),
                        &from(source),
                    )
                    .await
                    .unwrap();
                assert_eq!(numbers(&found.rows, "n"), ids);
                let mut scanned = numbers(&scan(&table, source).await.unwrap(), "n");
                scanned.sort();
                assert!(
                    scanned.is_sorted_by(|a, b| a < b)
                        && ids.iter().all(|id| scanned.binary_search(id).is_ok())
                );
                tokio::task::yield_now().await;
            }
        })
    };
    let watchers = [true, true, false].map(watch);
    let written = join_all((0..WRITERS).map(write)).await;
    is_done.store(true, Ordering::SeqCst);
    written
        .into_iter()
        .chain(join_all(watchers).await)
        .for_each(Result::unwrap);

    let table = place.open().await;
    table.merge_wal().await.unwrap();
    assert_eq!(
        table.count(Source::Base, None).await.unwrap(),
        (WRITERS * ROWS_EACH) as u64
    );
    assert!(table.snapshots().known().manifest.wal.epoch > 0);
}

#[tokio::test]
async fn a_session_that_has_read_generations_is_freed_with_all_of_its_caches() {
    let place = Place::new();
    place
        .create(rows([0]))
        .await
        .ingest(rows([1]))
        .await
        .unwrap();
    let table = place.open().await;
    assert_eq!(get(&table, 1, Source::All).await, Some(1));
    assert_sound(&table).await;
    // Each cache holds them.
    let metrics = Arc::downgrade(&table.session.resources.metrics);
    drop(table);

    // A task that has given its answer may not have ended yet.
    let is_freed = async {
        while metrics.strong_count() > 0 {
            tokio::task::yield_now().await;
        }
    };
    assert!(
        tarn_runtime::within(Duration::from_secs(60), is_freed)
            .await
            .is_some()
    );
}
