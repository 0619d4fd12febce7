//! Races that are too rare to leave to chance. Random runs found some, and a reading of the code the others.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tarn_runtime::sleep;

use super::calls::Action::*;
use super::checker::Check;
use super::machine;
use super::store::{Fate, Fault, Kind, Verb, manifest_number};
use super::world::{Program, Settings, World};
use crate::format::{BROKEN, Rule};

pub const ALL_KINDS: [Kind; 3] = [Kind::Sorted, Kind::Unsorted, Kind::Disk];

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// One request of the program arrives that much later: of those that match, the one that has `skipped` before it.
pub fn held_back(
    world: &World,
    delay: Duration,
    skipped: usize,
    matches: impl Fn(Verb, &str) -> bool + Send + Sync + 'static,
) -> Program {
    let matched = AtomicUsize::new(0);
    let network = move |verb, path: &str| {
        let is_held = matches(verb, path) && matched.fetch_add(1, Ordering::Relaxed) == skipped;
        Fate {
            before: if is_held { delay } else { Duration::ZERO },
            ..Default::default()
        }
    };
    world.program(Settings {
        network: Some(Arc::new(network)),
        ..Default::default()
    })
}

fn manifest(verb: Verb, number: u64) -> impl Fn(Verb, &str) -> bool {
    move |own, path| own == verb && manifest_number(path) == Some(number)
}

pub fn assert_needs<Race>(rule: Rule, kinds: &[Kind], promise: &str, race: impl Fn(World) -> Race)
where
    Race: Future<Output = Check> + Send + 'static,
{
    for &kind in kinds {
        machine::run(0, race(World::new(kind))).unwrap();
        BROKEN.set(Some(rule));
        let broken = machine::run(0, race(World::new(kind)));
        BROKEN.set(None);
        assert_eq!(broken.unwrap_err().promise, promise);
    }
}

#[test]
fn a_stray_that_takes_the_place_of_the_listed_manifest_is_not_read() {
    assert_needs(
        Rule::NewManifestIsConfirmed,
        &ALL_KINDS,
        "no acknowledged row is hidden",
        |world| async move {
            let other = world.program(Settings::default());
            other.call(Create(vec![1])).await.unwrap();
            let reader = held_back(&world, seconds(4), 0, manifest(Verb::Read, 2));
            reader.call(Scan).await.unwrap();
            let _stray =
                held_back(&world, seconds(3), 0, manifest(Verb::Create, 2)).call(Overwrite(vec![]));
            sleep(seconds(1)).await;
            other.call(Append(vec![2])).await.unwrap();
            let _read = reader.call(Get(vec![1, 2]));
            sleep(seconds(1)).await;
            other.call(Append(vec![3])).await.unwrap();
            other.call(Cleanup(Duration::ZERO)).await.unwrap();
            world.check().await
        },
    );
}

#[test]
fn a_cleanup_does_not_believe_a_stray_that_claims_to_have_merged_the_wal() {
    assert_needs(
        Rule::OldManifestsAreConfirmed,
        &ALL_KINDS,
        "no live file is removed",
        |world| async move {
            let other = world.program(Settings::default());
            other.call(Create(vec![1, 2, 3])).await.unwrap();
            // These begin before the ingest, and so don't merge it.
            let _second =
                held_back(&world, seconds(3), 0, |verb, _| verb == Verb::Put).call(Delete(vec![2]));
            let _third = held_back(&world, seconds(10), 0, |verb, _| verb == Verb::Put)
                .call(Delete(vec![3]));
            sleep(seconds(1)).await;
            other.call(Ingest(vec![4])).await.unwrap();
            let _stray = held_back(&world, seconds(20), 0, manifest(Verb::Create, 2)).call(Merge);
            sleep(seconds(10)).await;
            // It means to keep version 2, and asks that which generations are merged.
            let _cleanup = held_back(&world, seconds(20), 0, manifest(Verb::Read, 2))
                .call(Cleanup(seconds(5)));
            sleep(seconds(1)).await;
            other.call(Cleanup(Duration::ZERO)).await.unwrap();
            world.check().await
        },
    );
}

#[test]
fn a_listing_in_steps_that_a_cleanup_overtakes_does_not_hide_the_table() {
    for (versions, page) in (0..4).flat_map(|versions| (1..3).map(move |page| (versions, page))) {
        machine::run(0, async move {
            let world = World::new(Kind::Unsorted);
            let other = world.program(Settings::default());
            other.call(Create(vec![1])).await.unwrap();
            for _ in 0..versions {
                other.call(Upsert(vec![1])).await.unwrap();
            }
            let read = held_back(&world, seconds(2), page, |verb, _| verb == Verb::List).call(Scan);
            sleep(seconds(1)).await;
            other.call(Upsert(vec![1])).await.unwrap();
            other.call(Cleanup(Duration::ZERO)).await.unwrap();
            read.await.unwrap();
            world.check().await.unwrap();
        });
    }
}

#[test]
fn a_commit_that_landed_in_spite_of_an_error_and_was_cleaned_up_keeps_its_files() {
    assert_needs(
        Rule::AbsenceIsConfirmed,
        &[Kind::Disk],
        "no live file is removed",
        |world| async move {
            let other = world.program(Settings::default());
            other.call(Create(vec![1])).await.unwrap();
            let network = |verb, _: &str| match verb {
                Verb::Create => Fate {
                    after: seconds(2),
                    fault: Some(Fault::ReplyLost),
                    ..Default::default()
                },
                _ => Fate::default(),
            };
            let writer = world.program(Settings {
                network: Some(Arc::new(network)),
                ..Default::default()
            });
            let _append = writer.call(Append(vec![2]));
            sleep(seconds(1)).await;
            other.call(Append(vec![3])).await.unwrap();
            other.call(Cleanup(Duration::ZERO)).await.unwrap();
            world.check().await
        },
    );
}

#[test]
fn maintenance_and_index_steps_whose_files_a_cleanup_takes_blame_no_missing_file() {
    for action in [Maintain, IndexInSteps] {
        for request in 0..16 {
            let action = action.clone();
            machine::run(0, async move {
                let world = World::new(Kind::Sorted);
                let other = world.program(Settings::default());
                for step in [Create((0..10).collect()), Index, Delete(vec![1])] {
                    other.call(step).await.unwrap();
                }
                let _call = held_back(&world, seconds(2), request, |_, _| true).call(action);
                sleep(seconds(1)).await;
                for step in [Overwrite(vec![1]), Cleanup(Duration::ZERO)] {
                    other.call(step).await.unwrap();
                }
                world.check().await.unwrap();
            });
        }
    }
}

#[test]
fn an_index_build_is_not_shared_with_a_caller_who_came_after_its_commit() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        let other = world.program(Settings::default());
        other.call(Create(vec![1, 2])).await.unwrap();
        let network = |verb, _: &str| Fate {
            after: seconds(if verb == Verb::Create { 2 } else { 0 }),
            ..Default::default()
        };
        let builder = world.program(Settings {
            network: Some(Arc::new(network)),
            ..Default::default()
        });
        let _first = builder.call(Index);
        sleep(seconds(1)).await;
        other.call(Tag("a")).await.unwrap();
        builder.call(Index).await.unwrap();
        world.check().await.unwrap();
    });
}
