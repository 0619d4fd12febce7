use std::fs;

use super::{search, *};

async fn read_everything(place: &Place) -> Result<(RecordBatch, RecordBatch)> {
    let table = place.open_with(Place::options()).await?;
    let found = table
        .get(&(0..60).map(key).collect::<Vec<_>>(), &from(Source::All))
        .await?;
    Ok((found.rows, scan(&table, Source::All).await?))
}

#[tokio::test]
async fn damage_to_any_file_gives_an_error_that_names_it_and_never_wrong_rows() {
    let place = Place::new();
    place
        .create(rows(0..40))
        .await
        .ingest(rows(40..50))
        .await
        .unwrap();
    let intact = read_everything(&place).await.unwrap();

    for file in place.files() {
        let (bytes, name) = (
            fs::read(&file).unwrap(),
            file.file_name().unwrap().to_str().unwrap(),
        );
        let flips = (0..bytes.len())
            .step_by(7)
            .map(|at| [&bytes[..at], &[bytes[at] ^ 16], &bytes[at + 1..]].concat());
        let mut noticed = 0;
        for damaged in flips.chain([Vec::new(), bytes[..bytes.len() / 3].to_vec()]) {
            fs::write(&file, damaged).unwrap();
            match read_everything(&place).await {
                // The footer, for one, is only there for other readers.
                Ok(read) => assert_eq!(read, intact),
                failure => {
                    (
                        assert_fails(failure, ErrorKind::Corrupt, name),
                        noticed += 1,
                    )
                        .1
                }
            }
        }
        assert!(noticed > 10, "{name}");
        fs::write(&file, bytes).unwrap();
    }
}

#[tokio::test]
async fn stray_files_are_ignored() {
    let place = Place::new();
    place
        .create(rows([0]))
        .await
        .ingest(rows([1]))
        .await
        .unwrap();
    for file in place.files() {
        fs::write(file.with_file_name(".DS_Store"), "").unwrap();
        fs::write(file.with_file_name("00.manifest#1"), "").unwrap();
    }
    assert_eq!(
        place.open().await.count(Source::All, None).await.unwrap(),
        2
    );
}

#[tokio::test]
async fn verify_notices_a_change_to_any_byte_of_any_file_even_one_that_is_cached() {
    let place = Place::new();
    let vectors: Vec<_> = (0..40).map(|n| vec![n as f32, 1.0]).collect();
    let table = place.create(search::with_vectors(&vectors)).await;
    search::build(&table, Some(search::options("ivf_hnsw_sq", Metric::L2)))
        .await
        .unwrap();
    table.delete(&"n = 3".into()).await.unwrap();
    table.create_tag("kept", None).await.unwrap();
    table.compact().await.unwrap();
    table
        .ingest(search::with_vectors(&vectors).slice(3, 1))
        .await
        .unwrap();
    scan(&table, Source::All).await.unwrap();

    for file in place.files() {
        let (bytes, name) = (
            fs::read(&file).unwrap(),
            file.file_name().unwrap().to_str().unwrap(),
        );
        let places = (0..bytes.len())
            .step_by(bytes.len() / 12 + 1)
            .chain([bytes.len() - 1]);
        let flips = places.map(|at| [&bytes[..at], &[bytes[at] ^ 1], &bytes[at + 1..]].concat());
        for damaged in flips.chain([bytes[..bytes.len() - 1].to_vec()]) {
            fs::write(&file, damaged).unwrap();
            // Without its newest manifest there is no table to report on.
            let problems = table
                .verify()
                .await
                .map_or_else(|error| [error.to_string()].into(), |found| found.problems);
            assert!(
                problems.iter().any(|problem| problem.contains(name)),
                "{name}: {problems:?}"
            );
        }
        fs::write(&file, bytes).unwrap();
    }
    assert_sound(&table).await;
}
