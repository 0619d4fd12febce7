//! What cleanup must spare now that files outlive their fragments, and the upkeep that edits set off.

use std::sync::Arc;
use std::time::Duration;

use tarn_runtime::sleep;

use super::calls::Action::*;
use super::calls::Step;
use super::machine;
use super::races::{ALL_KINDS, assert_needs, held_back, seconds};
use super::stale_writes::run_all;
use super::store::{Fate, Kind, Verb};
use super::world::{Program, Settings, World};
use crate::format::{Manifest, Rule};

fn tidy_program(world: &World) -> Program {
    world.program(Settings {
        auto_merge: true,
        ..Default::default()
    })
}

async fn newest(world: &World) -> Manifest {
    let table = world
        .session(0, None)
        .open(&world.uri(), Default::default())
        .await
        .unwrap();
    table.snapshots().known().manifest.clone()
}

#[test]
fn an_update_does_not_borrow_from_a_file_that_was_cleaned_up() {
    assert_needs(
        Rule::LendersAreStillKept,
        &ALL_KINDS,
        "no live file is removed",
        |world| async move {
            let other = world.program(Settings::default());
            run_all(&other, [Create(vec![1, 3]), Delete(vec![3])]).await;
            let is_upload = |verb, path: &str| verb == Verb::Put && !path.contains("probes/");
            // None of its files is there when the cleanup lists them.
            let network = move |verb, path: &str| Fate {
                before: seconds(if is_upload(verb, path) { 5 } else { 0 }),
                ..Default::default()
            };
            let slow = world.program(Settings {
                network: Some(Arc::new(network)),
                ..Default::default()
            });
            run_all(
                &other,
                [Compact, Append(vec![5]), Delete(vec![5]), Append(vec![6])],
            )
            .await;
            sleep(seconds(1)).await;
            let _update = slow.call(Update(vec![1]));
            sleep(seconds(1)).await;
            run_all(&other, [Compact, Cleanup(Duration::ZERO)]).await;
            world.check().await
        },
    );
}

#[test]
fn a_cleanup_spares_an_old_file_that_only_a_version_in_the_middle_has() {
    assert_needs(
        Rule::CleanupFindsLateArrivals,
        &ALL_KINDS,
        "no live file is removed",
        |world| async move {
            let other = world.program(Settings::default());
            run_all(&other, [Create(vec![1])]).await;
            let slow = held_back(&world, seconds(20), 0, |verb, path| {
                verb == Verb::Put && path.ends_with(".parquet")
            });
            run_all(&slow, [Append(vec![2])]).await;
            run_all(
                &other,
                (3..12)
                    .map(|key| Append(vec![key]))
                    .chain([Compact, Cleanup(seconds(10))]),
            )
            .await;
            world.check().await
        },
    );
}

#[test]
fn writers_delete_old_versions_only_if_the_table_has_a_retention() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        let program = tidy_program(&world);
        let edit_for = async |duration: u64| {
            for _ in 0..duration {
                run_all(&program, [Edit((1..9).map(Step::Put).collect())]).await;
                sleep(seconds(1)).await;
            }
        };
        run_all(&program, [Create(vec![])]).await;
        edit_for(100).await;
        assert_eq!(newest(&world).await.cutoff.oldest_version, 1);

        run_all(&program, [Set("retention", "20s")]).await;
        edit_for(100).await;
        let oldest = newest(&world).await.cutoff.oldest_version as usize;
        let replaced = world.contents.lock().commits[oldest];
        assert!((seconds(19)..seconds(40)).contains(&(machine::now() - replaced)));
        world.check().await.unwrap();
    });
}

#[test]
fn a_cleanup_in_the_background_deletes_nothing_once_the_retention_is_ended() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        let other = world.program(Settings::default());
        run_all(&other, [Create(vec![]), Set("retention", "1s")]).await;
        sleep(seconds(5)).await;
        let network = |_, path: &str| Fate {
            before: seconds(if path.contains("aside") { 30 } else { 0 }),
            ..Default::default()
        };
        let editor = world.program(Settings {
            auto_merge: true,
            network: Some(Arc::new(network)),
            ..Default::default()
        });
        run_all(
            &editor,
            (0..4).map(|_| Edit((1..9).map(Step::Put).collect())),
        )
        .await;
        sleep(seconds(10)).await;
        run_all(&other, [Set("retention", "none")]).await;
        sleep(seconds(60)).await;
        assert_eq!(newest(&world).await.cutoff.oldest_version, 1);

        // The same edits do set off a cleanup.
        run_all(&other, [Set("retention", "1s")]).await;
        run_all(
            &editor,
            (0..4).map(|_| Edit((1..9).map(Step::Put).collect())),
        )
        .await;
        sleep(seconds(60)).await;
        assert!(newest(&world).await.cutoff.oldest_version > 1);
    });
}

#[test]
fn a_compaction_erases_a_key_that_a_rival_has_merged_into_another_run() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        let other = world.program(Settings::default());
        run_all(
            &other,
            [
                Create(vec![1]),
                Append(vec![2]),
                Append(vec![3]),
                Append(vec![4]),
            ],
        )
        .await;
        // It merges the four runs, with the key that is deleted meanwhile.
        let _append = held_back(&world, seconds(5), 0, |verb, path| {
            verb == Verb::Create && path.ends_with(".manifest")
        })
        .call(Append(vec![5]));
        sleep(seconds(1)).await;
        run_all(&other, [Delete(vec![2])]).await;
        let slow = held_back(&world, seconds(10), 0, |verb, path| {
            verb == Verb::Put && path.ends_with(".keys")
        });
        run_all(&slow, [Compact]).await;

        let content = newest(&world).await.content;
        assert_eq!(
            (
                content.rows,
                content.key_runs.iter().map(|run| run.keys).sum()
            ),
            (4, 4u64)
        );
    });
}

#[test]
fn an_optimize_is_not_failed_by_what_upkeep_adds_meanwhile() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        let editor = tidy_program(&world);
        run_all(
            &editor,
            [Create((0..50).collect()), Index, Append(vec![50])],
        )
        .await;
        let slow = held_back(&world, seconds(30), 0, |verb, path| {
            verb == Verb::Put && path.ends_with(".index")
        });
        let edit = async {
            sleep(seconds(1)).await;
            run_all(
                &editor,
                (0..8)
                    .map(|step| Edit((0..40).map(|at| Step::Put(100 + 40 * step + at)).collect())),
            )
            .await;
            sleep(seconds(5)).await;
            assert!(newest(&world).await.content.indexes[0].origin.is_some());
        };
        let (optimized, ()) = futures::join!(slow.call(Optimize), edit);
        optimized.unwrap();
        world.check().await.unwrap();
    });
}

#[test]
fn an_edit_that_takes_long_to_write_lands_beside_a_writer_in_a_loop() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        let program = |upload: Duration| {
            let network = move |verb, path: &str| Fate {
                before: if verb == Verb::Put && path.ends_with(".parquet") {
                    upload
                } else {
                    machine::millis(40..50)
                },
                ..Default::default()
            };
            world.program(Settings {
                network: Some(Arc::new(network)),
                ..Default::default()
            })
        };
        let (busy, slow) = (program(machine::millis(40..50)), program(seconds(5)));
        run_all(&busy, [Create(vec![1])]).await;
        let keep_busy = async {
            while machine::now() < seconds(40) {
                run_all(&busy, [Edit(vec![Step::Put(2)])]).await;
            }
        };
        let large = Edit((10..40).map(Step::Put).collect());
        let ((), outcome) = futures::join!(keep_busy, slow.call_within(seconds(30), large));
        outcome.unwrap();
    });
}
