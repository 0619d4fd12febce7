use std::fs;

use super::*;
use crate::format::Manifest;
use crate::log::{Commit, next_manifest, publish};
use tarn_runtime::now_micros;

const HOUR: Duration = Duration::from_secs(3600);

fn at(at: At) -> OpenOptions {
    OpenOptions {
        at,
        ..Place::options()
    }
}

fn files_in(place: &Place, folder: &str) -> Vec<PathBuf> {
    place
        .files()
        .into_iter()
        .filter(|file| file.starts_with(place.0.path().join(folder)))
        .collect()
}

#[tokio::test]
async fn cleanup_leaves_just_what_kept_versions_and_tags_need_and_nothing_that_tarn_did_not_write()
{
    let place = Place::new();
    let table = place.create(rows(0..10)).await;
    table.create_tag("first", None).await.unwrap();
    for id in 10..13 {
        table.overwrite(Batches::of(rows([id]))).await.unwrap();
    }
    table.ingest(rows([20])).await.unwrap();
    table.merge_wal().await.unwrap();
    table.ingest(rows([21])).await.unwrap();
    let (_, orphan) = table
        .state
        .wal
        .log
        .new_files()
        .new_file(crate::format::FileKind::Fragment);
    let foreign = [
        "data/mine.parquet",
        "notes.txt",
        "data/d41d8cd98f00b204e9800998ecf8427e.parquet",
    ];
    for name in foreign
        .into_iter()
        .chain([orphan.name(), &format!("{}#1", orphan.name())])
    {
        fs::write(place.0.path().join(name), "x").unwrap();
    }
    let before = place.files();

    assert_eq!(
        table.clean_up(HOUR).await.unwrap(),
        Cleanup {
            oldest_version: 1,
            ..Default::default()
        }
    );
    let plan = table.plan_cleanup(Duration::ZERO).await.unwrap();
    let bytes_before: Vec<u64> = before
        .iter()
        .map(|file| file.metadata().unwrap().len())
        .collect();
    assert_eq!((place.files(), table.version()), (before.clone(), 6));
    assert_eq!(table.clean_up(Duration::ZERO).await.unwrap(), plan);

    let bytes = before
        .iter()
        .zip(bytes_before)
        .filter(|(file, _)| !file.exists())
        .map(|(_, bytes)| bytes)
        .sum();
    assert_eq!(
        plan,
        Cleanup {
            oldest_version: 6,
            versions: 5,
            generations: 1,
            files: 6,
            bytes
        }
    );
    assert!(
        foreign
            .iter()
            .all(|name| place.0.path().join(name).exists())
    );
    assert_eq!(
        (
            table.clean_up(Duration::ZERO).await.unwrap().bytes,
            table.version()
        ),
        (0, 7)
    );
    assert_fails(
        place.open_with(at(At::Version(5))).await,
        ErrorKind::VersionNotFound,
        "has 6 to 7",
    );
    assert_fails(
        table.restore_version(5).await,
        ErrorKind::VersionNotFound,
        "no version 5",
    );
    assert_eq!(
        numbers(&scan(&table, Source::All).await.unwrap(), "n"),
        [12, 20, 21]
    );
    table.restore_tag("first").await.unwrap();
    assert_eq!(
        place
            .open()
            .await
            .count(Source::All, Some(&"n < 10".into()))
            .await
            .unwrap(),
        10
    );
    assert_sound(&table).await;
}

#[tokio::test]
async fn a_running_writer_keeps_its_files_or_else_fails_whole() {
    let place = Place::new();
    let (ours, theirs) = (place.create(rows([0])).await, place.open().await);
    // Its first rows are stored by the time that the cleanup runs.
    let append = async |Batches { schema, stream }| {
        let first = stream::iter((1..5).map(|part| Ok(rows(part * 10_000..(part + 1) * 10_000))));
        ours.append(Batches {
            schema,
            stream: first.chain(stream).boxed(),
        })
        .await
    };
    assert_fails(
        racing(rows([1]), append, theirs.clean_up(Duration::ZERO)).await,
        ErrorKind::Conflict,
        "cleanup",
    );
    assert_eq!(
        (
            files_in(&place, "data").len(),
            theirs.count(Source::All, None).await.unwrap()
        ),
        (1, 1)
    );

    racing(rows([1]), append, theirs.clean_up(HOUR))
        .await
        .unwrap();
    assert_eq!(theirs.count(Source::All, None).await.unwrap(), 40_002);
    assert_sound(&theirs).await;
}

#[tokio::test]
async fn a_stalled_writer_that_wins_a_freed_number_is_told_so_and_is_never_seen() {
    let place = Place::new();
    let (stalled, other) = (place.create(rows([0])).await, place.open().await);
    let start = stalled.snapshots().known();
    let new_files = stalled.state.wal.log.new_files();
    let commit_late = || {
        publish(
            &stalled.state.wal.log,
            &new_files,
            next_manifest(start.manifest.clone(), Some(&start), "late"),
            None,
        )
    };
    for id in 1..4 {
        other.append(Batches::of(rows([id]))).await.unwrap();
    }
    other.clean_up(Duration::ZERO).await.unwrap();

    assert_fails(
        commit_late().await,
        ErrorKind::CommitUnknown,
        "passed that version",
    );
    assert_fails(
        place.open_with(at(At::Version(2))).await,
        ErrorKind::VersionNotFound,
        "no version 2",
    );
    assert_eq!(stalled.count(Source::All, None).await.unwrap(), 4);

    other
        .session
        .drop_table(place.uri(), &Storage::default())
        .await
        .unwrap();
    assert_fails(
        commit_late().await,
        ErrorKind::CommitUnknown,
        "passed that version",
    );
    assert_fails(
        place.open_with(Place::options()).await,
        ErrorKind::TableNotFound,
        "dropped",
    );
    assert_fails(
        stalled.ingest(rows([9])).await,
        ErrorKind::TableNotFound,
        "dropped",
    );
    assert_fails(
        other
            .session
            .drop_table(place.uri(), &Storage::default())
            .await,
        ErrorKind::TableNotFound,
        "dropped",
    );
    let new = place.create(rows([7])).await;
    assert_eq!(
        new.versions(9)
            .await
            .unwrap()
            .iter()
            .map(|info| info.version)
            .collect::<Vec<_>>(),
        [7]
    );
    assert_fails(
        other.append(Batches::of(rows([8]))).await,
        ErrorKind::TableNotFound,
        "dropped",
    );
}

#[tokio::test]
async fn a_time_finds_the_version_that_was_newest_then() {
    let place = Place::new();
    let table = place.create(rows([0])).await;
    for id in 1..12 {
        table.append(Batches::of(rows([id]))).await.unwrap();
    }
    let versions = table.versions(u64::MAX).await.unwrap();
    assert_eq!(
        (
            versions.len(),
            versions[0].base_rows,
            versions[11].operation.as_str()
        ),
        (12, 12, "create")
    );
    let version_at = async |micros| {
        place
            .open_with(at(At::Time(micros)))
            .await
            .map(|table| table.version())
    };
    for pair in versions.windows(2) {
        assert_eq!(
            version_at(pair[0].committed_micros).await.unwrap(),
            pair[0].version
        );
        assert_eq!(
            version_at(pair[0].committed_micros - 1).await.unwrap(),
            pair[1].version
        );
    }
    assert_fails(
        version_at(versions[11].committed_micros - 1).await,
        ErrorKind::VersionNotFound,
        "after that time",
    );
    assert_eq!(version_at(now_micros() + 1).await.unwrap(), 12);
}

#[tokio::test]
async fn compaction_settles_and_maintenance_does_only_what_is_worth_it() {
    let place = Place::new();
    let table = place.create(rows(0..60_000)).await;
    let full_fragments = table.files().await.unwrap().len() as u64;
    table.delete(&"n = 5".into()).await.unwrap();
    table.append(Batches::of(rows([-1]))).await.unwrap();
    assert_eq!(
        table.maintain(HOUR).await.unwrap().compaction,
        Compaction {
            version: 3,
            ..Default::default()
        }
    );

    for id in 2..50 {
        table.append(Batches::of(rows([-id]))).await.unwrap();
    }
    table
        .delete(&"n BETWEEN 20000 AND 50000".into())
        .await
        .unwrap();
    let done = table.maintain(HOUR).await.unwrap().compaction;
    assert!(
        done.rows_purged > 25_000 && table.info().await.unwrap().fragments <= full_fragments,
        "{done:?}"
    );

    assert_eq!(
        table.compact().await.unwrap().rows_purged,
        30_002 - done.rows_purged
    );
    let settled = Compaction {
        version: table.version(),
        ..Default::default()
    };
    assert_eq!(table.compact().await.unwrap(), settled);
    table.clean_up(Duration::ZERO).await.unwrap();
    assert_eq!(
        (
            files_in(&place, "keys").len(),
            files_in(&place, "data").len()
        ),
        (1, table.files().await.unwrap().len())
    );
    assert_eq!(
        (
            get(&table, 5, Source::All).await,
            get(&table, 6, Source::All).await
        ),
        (None, Some(6))
    );
    assert_sound(&table).await;
}

#[tokio::test]
async fn verify_finds_a_manifest_whose_parts_disagree() {
    type Fault = fn(&mut Manifest);
    let faults: [(Fault, _); 4] = [
        (|manifest| manifest.content.rows += 1, "counts 4 rows"),
        (
            |manifest| manifest.content.key_runs.truncate(1),
            "do not match the rows",
        ),
        (
            |manifest| {
                (
                    manifest.content.rows += 1,
                    manifest.content.deletions.clear(),
                )
                    .1
            },
            r#"key "key-1" has two rows"#,
        ),
        (
            |manifest| manifest.content.indexes[0].end_row_id = manifest.next_row_id,
            "lacks rows",
        ),
    ];
    for (fault, finding) in faults {
        let place = Place::new();
        let all = super::search::with_vectors(&[vec![1.0], vec![2.0], Vec::new()]);
        let table = place.create(all.clone()).await;
        super::search::build(&table, Some(super::search::options("ivf_flat", Metric::L2)))
            .await
            .unwrap();
        table
            .merge_insert(&MergeInsert::UPSERT, Batches::of(all.slice(1, 1)))
            .await
            .unwrap();
        assert_sound(&table).await;

        let draft = |commit: &Commit| commit.draft().map(|mut draft| (fault(&mut draft), draft).1);
        table
            .transactor
            .change_manifest("fault", draft)
            .await
            .unwrap();
        let problems = table.verify().await.unwrap().problems;
        assert!(
            problems.iter().any(|problem| problem.contains(finding)),
            "{problems:?}"
        );
    }
}

#[tokio::test]
async fn a_corrupt_generation_blocks_merges_until_it_is_set_aside() {
    let place = Place::new();
    let writer = place.create(rows([0])).await;
    for id in 1..=5 {
        writer.ingest(rows([id, id + 10])).await.unwrap();
    }
    let generations = files_in(&place, "wal");
    let mut bytes = fs::read(&generations[1]).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&generations[1], &bytes).unwrap();
    fs::remove_file(&generations[2]).unwrap();
    fs::write(&generations[4], "").unwrap();
    let table = place.open().await;
    assert_fails(
        table.append(Batches::of(rows([9]))).await,
        ErrorKind::Corrupt,
        "000000000002.gen",
    );
    assert_eq!(table.verify().await.unwrap().problems.len(), 3);

    let set_aside = table.set_aside_corrupt_generations().await.unwrap();

    let held: Vec<_> = set_aside
        .iter()
        .map(|generation| (generation.keys.clone(), generation.uri.is_some()))
        .collect();
    assert_eq!(
        held,
        [
            (Some(vec![key(12), key(2)]), true),
            (None, false),
            (None, true)
        ]
    );
    writer.ingest(rows([2])).await.unwrap();
    table.maintain(Duration::ZERO).await.unwrap();
    assert_eq!(
        numbers(&scan(&table, Source::Base).await.unwrap(), "n"),
        [0, 1, 11, 4, 14, 2]
    );
    assert_eq!(fs::read(set_aside[0].uri.as_ref().unwrap()).unwrap(), bytes);
    assert!(
        table
            .set_aside_corrupt_generations()
            .await
            .unwrap()
            .is_empty()
            && table.snapshots().known().manifest.wal.set_aside.is_empty()
    );
    assert_sound(&table).await;
}
