//! Tables with many versions.

use super::*;
use crate::format::ManifestName;
use crate::log::Version;

const VERSIONS: u64 = 400;

async fn edited(place: &Place) -> Table {
    let table = place.create(rows([])).await;
    for number in 1..VERSIONS as i64 {
        match number % 100 {
            0 => _ = table.append(Batches::of(rows([-number]))).await.unwrap(),
            _ => {
                _ = table
                    .edit(Edit(vec![EditStep::Put(rows([number]))]))
                    .await
                    .unwrap()
            }
        }
    }
    table
}

fn manifest_bytes(place: &Place) -> u64 {
    let manifests = place
        .files()
        .into_iter()
        .filter(|file| file.extension().is_some_and(|kind| kind == "manifest"));
    manifests.map(|file| file.metadata().unwrap().len()).sum()
}

#[tokio::test]
async fn versions_are_listed_from_few_manifests() {
    let place = Place::new();
    let table = edited(&place).await;
    let before = bytes_read(&table);
    let listed = table.versions(u64::MAX).await.unwrap();

    assert!(10 * (bytes_read(&table) - before) < manifest_bytes(&place));
    assert!(
        listed
            .iter()
            .map(|info| info.version)
            .eq((1..=VERSIONS).rev())
    );
    for info in listed {
        let name = ManifestName::Numbered(info.version);
        let version = Version::load(table.snapshots().log().folder(), name, None)
            .await
            .unwrap();
        let manifest = &version.manifest;
        assert_eq!(
            (info.committed_micros, &info.operation, info.base_rows),
            (
                manifest.committed_micros,
                &manifest.operation,
                manifest.content.rows
            )
        );
    }
    assert_eq!(table.versions(40).await.unwrap().len(), 40);
}

#[tokio::test]
async fn a_cleanup_reads_few_manifests_to_tell_that_a_file_is_an_orphan() {
    let place = Place::new();
    let table = edited(&place).await;
    let orphan = crate::format::FileKind::Fragment.object(
        table.snapshots().log().folder(),
        crate::format::Id::begun_at(1),
    );
    orphan.put("PAR1".into()).await.unwrap();
    let before = bytes_read(&table);

    let removed = table.clean_up(Duration::from_secs(3600)).await.unwrap();
    assert_eq!((removed.versions, removed.files), (0, 1));
    assert!(10 * (bytes_read(&table) - before) < manifest_bytes(&place));
}

#[tokio::test]
async fn the_files_of_a_version_that_was_cleaned_up_are_not_stored_again() {
    let place = Place::new();
    let table = place.create(rows([])).await;
    table
        .edit(Edit(vec![EditStep::Put(rows([1]))]))
        .await
        .unwrap();
    let old = place
        .open_with(OpenOptions {
            at: At::Version(2),
            ..Place::options()
        })
        .await
        .unwrap();
    table
        .edit(Edit(vec![EditStep::Remove(key(1))]))
        .await
        .unwrap();
    table.clean_up(Duration::ZERO).await.unwrap();
    let files = place.files();

    assert_fails(old.files().await, ErrorKind::SnapshotExpired, "cleaned up");
    assert_eq!(place.files(), files);
}

#[tokio::test]
async fn the_deleted_ids_do_not_grow_with_the_changes_that_rows_have_had() {
    let place = Place::new();
    let table = place.create(rows(0..4000)).await;
    for _ in 0..40 {
        table.update(&setting("n", "n + 1")).await.unwrap();
    }

    let deletions = table.snapshots().known().content().deletions.clone();
    let bytes: u64 = deletions.iter().map(|file| file.size_bytes).sum();
    assert!(bytes < 200, "{deletions:?}");
}
