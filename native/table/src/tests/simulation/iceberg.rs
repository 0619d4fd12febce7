//! What a reader of Iceberg finds from the hint on, with nothing of Tarn's to help it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use apache_avro::Reader;
use arrow::array::{AsArray, RecordBatch};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::Value;
use tarn_runtime::sleep;

use super::calls::Action::*;
use super::calls::Step;
use super::checker::{Check, ensure};
use super::history::{History, distinct};
use super::machine;
use super::races::{assert_needs, held_back, seconds};
use super::rows::rows_of;
use super::stale_writes::run_all;
use super::store::{Fate, Fault, Kind, PREFIX, Verb};
use super::world::{Program, Settings, World};
use crate::format::Rule;
use crate::tests::numbers;

pub struct Announced {
    pub version: u64,
    /// The hint and the metadata file.
    pub names: [String; 2],
}

impl World {
    /// Checks that the hint, if there is one, leads to the rows of the version that its snapshot names.
    pub fn check_iceberg(&self, history: &History) -> Check<Option<Announced>> {
        let hint = format!("{PREFIX}iceberg/metadata/version-hint.text");
        let Ok(number) = self.stored(&hint) else {
            return Ok(None);
        };
        let metadata = hint.replace(
            "version-hint.text",
            &format!("v{}.metadata.json", str::from_utf8(&number).unwrap()),
        );
        let snapshot =
            &serde_json::from_slice::<Value>(&self.stored(&metadata)?).unwrap()["snapshots"][0];
        let (mut rows, mut deleted) = (Vec::new(), BTreeSet::new());
        for manifest in self.records(&snapshot["manifest-list"])? {
            for entry in self.records(&manifest["manifest_path"])? {
                let path = entry["data_file"]["file_path"].as_str().unwrap();
                let batch = self.rows_in(path)?;
                if manifest["content"] == 0 {
                    rows.extend(
                        (0..)
                            .zip(rows_of(&batch))
                            .map(|(position, row)| ((path.to_owned(), position), row)),
                    );
                } else {
                    let paths = batch["file_path"]
                        .as_string::<i32>()
                        .iter()
                        .flatten()
                        .map(str::to_owned);
                    deleted.extend(paths.zip(numbers(&batch, "pos")));
                }
            }
        }
        let live = Vec::from_iter(
            rows.into_iter()
                .filter(|(place, _)| !deleted.contains(place))
                .map(|(_, row)| row),
        );
        let version = snapshot["summary"]["tarn.version"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap();
        ensure!(
            distinct(&live)? == history.version(version).rows,
            "Iceberg has a version's rows",
            "{version}: {live:?}"
        );
        Ok(Some(Announced {
            version,
            names: [hint, metadata],
        }))
    }

    fn stored(&self, uri: &str) -> Check<Bytes> {
        let bytes = self
            .contents
            .lock()
            .objects
            .get(&uri[uri.find(PREFIX).unwrap()..])
            .cloned();
        ensure!(
            bytes.is_some(),
            "a published snapshot is whole",
            "{uri} is missing"
        );
        Ok(bytes.unwrap())
    }

    fn records(&self, uri: &Value) -> Check<Vec<Value>> {
        let bytes = self.stored(uri.as_str().unwrap())?;
        Ok(Reader::new(&bytes[..])
            .unwrap()
            .map(|record| record.unwrap().try_into().unwrap())
            .collect())
    }

    fn rows_in(&self, uri: &str) -> Check<RecordBatch> {
        let mut reader = ParquetRecordBatchReaderBuilder::try_new(self.stored(uri)?)
            .unwrap()
            .build()
            .unwrap();
        Ok(reader.next().unwrap().unwrap())
    }

    async fn announced_version(&self) -> Check<Option<u64>> {
        Ok(self
            .check_iceberg(&History::read(self).await?)?
            .map(|announced| announced.version))
    }

    /// Those with this in their names.
    fn names_with(&self, part: &str) -> BTreeSet<String> {
        self.contents
            .lock()
            .objects
            .keys()
            .filter(|name| name.contains(part))
            .cloned()
            .collect()
    }
}

/// It never gets to store what `is_lost` matches. That sees every request, so it can go by what came before.
fn crashing(
    world: &World,
    is_lost: impl Fn(Verb, &str) -> bool + Send + Sync + 'static,
) -> Program {
    let network = move |verb, path: &str| Fate {
        fault: (is_lost(verb, path) && matches!(verb, Verb::Put | Verb::Create))
            .then_some(Fault::Refused),
        ..Default::default()
    };
    world.program(Settings {
        network: Some(Arc::new(network)),
        ..Default::default()
    })
}

#[test]
fn a_crash_at_any_step_of_publishing_leaves_a_whole_snapshot_even_after_a_cleanup() {
    assert_needs(
        Rule::CleanupAnnouncesFirst,
        &[Kind::Sorted],
        "a published snapshot is whole",
        |world| async move {
            let other = world.program(Settings::default());
            run_all(&other, [Create(vec![1, 2]), Publish(None)]).await;
            let steps: [fn(&str) -> bool; _] = [
                |path| path.contains("iceberg/data"),
                |path| path.ends_with(".avro"),
                |path| path.contains("tags/"),
                |path| path.contains("versions/"),
                |path| path.ends_with(".json"),
                |path| path.ends_with(".text"),
            ];
            for (key, is_lost) in (10..).step_by(2).zip(steps) {
                let before = world.announced_version().await?;
                run_all(&other, [Overwrite(vec![key, key + 1]), Delete(vec![key])]).await;
                let publisher = crashing(&world, move |_, path| is_lost(path));
                assert!(publisher.call(Publish(None)).await.is_err());
                assert_eq!(world.announced_version().await?, before);
                // It stores nothing after its first delete, so it must have announced before that.
                let has_deleted = AtomicBool::new(false);
                let cleaner = crashing(&world, move |verb, _| {
                    has_deleted.fetch_or(verb == Verb::Delete, Ordering::Relaxed)
                });
                let _ = cleaner.call(Cleanup(Duration::ZERO)).await;
                assert!(world.announced_version().await?.is_some());
            }
            world.check().await
        },
    );
}

#[test]
fn a_slow_publication_does_not_take_the_number_of_one_that_was_withdrawn_meanwhile() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        let other = world.program(Settings::default());
        run_all(&other, [Create(vec![1])]).await;
        let slow =
            held_back(&world, seconds(2), 0, |_, path| path.contains("tags/")).call(Publish(None));
        sleep(seconds(1)).await;
        run_all(&other, [Publish(None), DeleteTag(".iceberg")]).await;
        slow.await.unwrap();
        assert_eq!(world.announced_version().await.unwrap(), Some(3));
        assert_eq!(world.names_with(".metadata.json").len(), 2);

        run_all(&other, [Cleanup(Duration::ZERO)]).await;
        assert_eq!(world.names_with(".metadata.json").len(), 1);
        world.check().await.unwrap();
    });
}

#[test]
fn cleanup_takes_withdrawn_metadata_with_a_higher_number_than_the_last_publication() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        let program = world.program(Settings::default());
        run_all(&program, [Create(vec![1]), Publish(None)]).await;
        let published = world.names_with(".metadata.json");
        // Only a race that includes a commit by the first release leaves such a file.
        let withdrawn = format!("{PREFIX}iceberg/metadata/v9.metadata.json");
        let metadata = Bytes::from_static(b"{}");
        world.contents.lock().objects.insert(withdrawn, metadata);

        run_all(&program, [Cleanup(Duration::ZERO)]).await;
        assert_eq!(world.names_with(".metadata.json"), published);
        assert_eq!(world.announced_version().await.unwrap(), Some(1));
    });
}

#[test]
fn publishing_again_writes_only_what_changed_and_cleanup_takes_the_rest() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        let program = world.program(Settings::default());
        let written_by = async |actions: Vec<_>| {
            let before = world.names_with("iceberg/");
            run_all(&program, actions.into_iter().chain([Publish(None)])).await;
            assert!(world.announced_version().await.unwrap().is_some());
            world.names_with("iceberg/").difference(&before).count()
        };
        let mut start = vec![Create(vec![0, 1, 2])];
        start.extend((1..12).map(|step| Append(vec![10 * step, 10 * step + 1])));
        // Three manifests, their list, the metadata and the hint.
        assert_eq!(written_by(start).await, 6);
        assert_eq!(written_by(vec![SortedIndex]).await, 0);
        assert_eq!(
            written_by(vec![RenameColumn("a", "c"), DropColumn("b")]).await,
            2
        );
        assert_eq!(written_by(vec![Delete(vec![0])]).await, 4);
        assert_eq!(written_by(vec![Edit(vec![Step::Put(500)])]).await, 3);

        run_all(
            &program,
            [Set("iceberg", "true"), Compact, Cleanup(Duration::ZERO)],
        )
        .await;
        assert_eq!(world.names_with("iceberg/").len(), 4);
        run_all(&program, [Delete(vec![1]), Copy, Maintain]).await;
        assert_eq!(world.names_with("iceberg/data").len(), 1);
        sleep(Duration::from_secs(1)).await;
        run_all(&program, [DeleteTag(".iceberg"), Cleanup(Duration::ZERO)]).await;
        assert_eq!(world.names_with("iceberg/"), BTreeSet::new());
        world.check().await.unwrap();
    });
}
