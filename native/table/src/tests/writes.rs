use futures::future::join_all;

use super::*;

#[tokio::test]
async fn an_append_that_loses_rebases_only_where_it_is_independent() {
    let place = Place::new();
    let (ours, theirs) = (place.create(rows([0])).await, place.open().await);
    let append = async |rows| ours.append(rows).await;

    assert_eq!(
        racing(rows([1]), append, theirs.append(Batches::of(rows([2]))))
            .await
            .unwrap()
            .version,
        3
    );
    let same_key = racing(rows([3, 4]), append, theirs.append(Batches::of(rows([4])))).await;
    assert_fails(
        same_key,
        ErrorKind::DuplicateKey,
        r#"key "key-4" is already in the table"#,
    );
    let unseen_rows = racing(
        rows([9]),
        async |rows| ours.overwrite(rows).await,
        theirs.append(Batches::of(rows([5]))),
    )
    .await;
    assert_fails(unseen_rows, ErrorKind::Conflict, "rows were added");
    assert_eq!(
        numbers(&scan(&ours, Source::All).await.unwrap(), "n"),
        [0, 2, 1, 4, 5]
    );
    assert_fails(
        racing(rows([6]), append, theirs.restore_version(1)).await,
        ErrorKind::Conflict,
        "restored",
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_appends_all_land_and_keep_the_manifest_small() {
    let place = Place::new();
    place.create(rows([])).await;
    let tables = join_all((0..3).map(|_| place.open())).await;
    let write = |(writer, table): (i64, Table)| {
        tokio::spawn(async move {
            for id in (writer..300).step_by(3) {
                table.append(Batches::of(rows([id]))).await.unwrap();
            }
        })
    };
    join_all((0..).zip(tables).map(write))
        .await
        .into_iter()
        .for_each(Result::unwrap);

    let table = place.open().await;
    let found = table
        .get(&(0..300).map(key).collect::<Vec<_>>(), &from(Source::Base))
        .await
        .unwrap();
    assert_eq!(
        (table.version(), numbers(&found.rows, "n")),
        (301, (0..300).collect())
    );
    let content = table.snapshots().known().content().clone();
    assert!(
        content.key_runs.len() <= 14 && content.lists.len() <= 4 && content.fragments.len() <= 32
    );
}

#[tokio::test]
async fn a_repeated_key_is_found_among_more_keys_than_memory_holds_and_leaves_no_file() {
    let batches = |last: i64| {
        let all = (0..60)
            .map(|batch| Ok(rows(batch * 500..(batch + 1) * 500)))
            .chain([Ok(rows([last]))]);
        Batches {
            schema: rows([]).schema(),
            stream: stream::iter(all).boxed(),
        }
    };
    let place = Place::new();
    let table = place.create(rows([-1])).await;
    let files = place.files();

    assert_fails(
        table.append(batches(17)).await,
        ErrorKind::DuplicateKey,
        r#""key-17" is given more than once"#,
    );
    assert_fails(
        table.append(batches(-1)).await,
        ErrorKind::DuplicateKey,
        r#""key--1" is already"#,
    );
    assert_eq!(place.files(), files);

    table.append(batches(-2)).await.unwrap();
    assert_fails(
        table.append(Batches::of(rows([40_000, 29_999]))).await,
        ErrorKind::DuplicateKey,
        "key-29999",
    );
    assert_eq!(
        (
            get(&table, 12_345, Source::Base).await,
            table.count(Source::All, None).await.unwrap()
        ),
        (Some(12_345), 30_002)
    );
    assert_eq!(
        place
            .files()
            .iter()
            .filter(|file| file.extension().unwrap() == "keys")
            .count(),
        2
    );
}

#[tokio::test]
async fn a_table_made_in_the_place_of_another_shows_none_of_its_rows() {
    let place = Place::new();
    let old = place.create(pairs([(1, 10)])).await;
    old.append(Batches::of(pairs([(2, 20)]))).await.unwrap();
    old.ingest(pairs([(3, 30)])).await.unwrap();
    let snapshot = At::Snapshot(old.snapshot().await.unwrap().1);
    std::fs::remove_dir_all(place.uri()).unwrap();
    place
        .create(pairs([(1, 11)]))
        .await
        .append(Batches::of(pairs([(2, 21)])))
        .await
        .unwrap();

    assert_fails(
        old.ingest(pairs([(4, 40)])).await,
        ErrorKind::TableNotFound,
        "dropped",
    );
    assert_fails(
        old.append(Batches::of(pairs([(4, 40)]))).await,
        ErrorKind::TableNotFound,
        "dropped",
    );
    assert_fails(
        old.get(&[key(1)], &from(Source::All)).await,
        ErrorKind::TableNotFound,
        "dropped",
    );
    assert_fails(
        place
            .open_with(OpenOptions {
                at: snapshot,
                ..Place::options()
            })
            .await,
        ErrorKind::SnapshotExpired,
        "another table",
    );
    let new = old
        .session
        .open(place.uri(), Place::options())
        .await
        .unwrap();
    assert_eq!(
        numbers(&scan(&new, Source::All).await.unwrap(), "n"),
        [11, 21]
    );
}

#[tokio::test]
async fn a_lagging_handle_sees_its_own_writes_and_not_yet_those_of_others() {
    let place = Place::new();
    let other = place.create(rows([0])).await;
    let freshness = Freshness::Within(Duration::from_secs(3600));
    let lagging = place
        .open_with(OpenOptions {
            freshness,
            ..Place::options()
        })
        .await
        .unwrap();
    assert_eq!(lagging.count(Source::All, None).await.unwrap(), 1);

    other.ingest(rows([1])).await.unwrap();
    assert_eq!(get(&lagging, 1, Source::All).await, None);
    lagging.ingest(rows([2])).await.unwrap();
    assert_eq!(get(&lagging, 2, Source::All).await, Some(2));
    lagging.append(Batches::of(rows([3]))).await.unwrap();
    assert_eq!(lagging.count(Source::All, None).await.unwrap(), 4);
}

#[tokio::test]
async fn a_scan_with_a_limit_reads_little_and_reaches_into_the_wal() {
    let place = Place::new();
    place
        .create(rows(0..100_000))
        .await
        .ingest(rows(100_000..100_005))
        .await
        .unwrap();
    let table = place.open().await;
    let limited = async |limit| {
        let scan = Scan {
            limit: Some(limit),
            ..Default::default()
        };
        scanned_numbers(&table, &scan).await
    };
    assert_eq!(limited(3).await, [0, 1, 2]);
    assert!(bytes_read(&table) < 20_000);
    assert_eq!(limited(100_002).await, (0..100_002).collect::<Vec<_>>());
}
