//! What edits rely on, and that no writer starves beside them.

use std::sync::Arc;

use futures::future::join_all;
use tarn_runtime::sleep;

use super::calls::Action::{self, *};
use super::calls::{Reply, Step};
use super::machine::{self, millis, now};
use super::races::{ALL_KINDS, assert_needs, seconds};
use super::stale_writes::run_all;
use super::store::{Fate, Kind, PREFIX};
use super::world::{Program, Settings, World};
use crate::ErrorKind;
use crate::format::Rule;

/// The first closes the WAL, and the second ends the epoch before.
fn closing_edits() -> [Action; 2] {
    [8, 9].map(|key| Edit(vec![Step::ExpectAbsent(key), Step::Put(key)]))
}

/// Each of its requests takes about 20 ms.
fn distant(world: &World) -> Program {
    let network = |_, _: &str| Fate {
        before: millis(9..12),
        after: millis(9..12),
        fault: None,
    };
    world.program(Settings {
        network: Some(Arc::new(network)),
        auto_merge: true,
        ..Default::default()
    })
}

#[test]
fn an_edit_sees_a_row_that_is_pending() {
    assert_needs(
        Rule::EditSeesPendingRows,
        &ALL_KINDS,
        "an edit sees pending rows",
        |world| async move {
            let program = world.program(Settings::default());
            run_all(&program, [Create(vec![1]), Ingest(vec![2])]).await;
            let _ = program
                .call(Edit(vec![Step::ExpectAbsent(2), Step::Put(3)]))
                .await;
            world.check().await
        },
    );
}

#[test]
fn a_condition_does_not_fail_on_a_row_that_has_changed_since() {
    assert_needs(
        Rule::UncommittedEditLooksAgain,
        &ALL_KINDS,
        "edits have one order",
        |world| async move {
            let (one, other) = (
                world.program(Settings::default()),
                world.program(Settings::default()),
            );
            run_all(&one, [Create(vec![1])].into_iter().chain(closing_edits())).await;
            run_all(&other, [Edit(vec![Step::Put(2)])]).await;
            let _ = one.call(Edit(vec![Step::Set(2)])).await;
            world.check().await
        },
    );
}

#[test]
fn an_ingest_opens_a_closed_wal() {
    assert_needs(
        Rule::IngestOpensTheWal,
        &ALL_KINDS,
        "no acknowledged row is hidden",
        |world| async move {
            let program = world.program(Settings::default());
            run_all(
                &program,
                [Create(vec![1])]
                    .into_iter()
                    .chain(closing_edits())
                    .chain([Ingest(vec![2])]),
            )
            .await;
            world.check().await
        },
    );
}

#[test]
fn a_writer_that_has_missed_the_closing_of_the_wal_writes_again() {
    assert_needs(
        Rule::ClosingEndsTheEpoch,
        &ALL_KINDS,
        "no acknowledged row is hidden",
        |world| async move {
            let (editor, writer) = (
                world.program(Settings::default()),
                world.program(Settings::default()),
            );
            run_all(&writer, [Create(vec![1]), Ingest(vec![2]), Merge]).await;
            run_all(&editor, closing_edits()).await;
            run_all(&writer, [Ingest(vec![3])]).await;
            world.check().await
        },
    );
}

#[test]
fn processes_that_compare_and_set_one_row_share_the_commits() {
    for seed in 0..4 {
        machine::run(seed, async {
            let world = World::new(Kind::Sorted);
            run_all(&distant(&world), [Create(vec![1])]).await;
            let raise = |program: Program| async move {
                let mut wins = 0;
                while now() < seconds(10) {
                    let Ok(Reply::Rows(rows)) = program.call(Get(vec![1])).await else {
                        panic!("a lookup failed")
                    };
                    match program
                        .call(Edit(vec![Step::ExpectAtMost(1, rows[0].1), Step::Set(1)]))
                        .await
                    {
                        Ok(_) => wins += 1,
                        Err(error) => assert_eq!(error.kind(), ErrorKind::ConditionFailed),
                    }
                }
                wins
            };
            let wins = join_all([(); 3].map(|()| raise(distant(&world)))).await;
            let all: u32 = wins.iter().sum();
            assert!(
                all > 30 && wins.iter().all(|own| 5 * own >= all),
                "{wins:?}"
            );
        });
    }
}

#[test]
fn no_transaction_starves_beside_a_writer_in_a_loop() {
    let all = || Update((0..9).collect());
    let put = || Edit(vec![Step::Put(1)]);
    for (in_loop, once) in [
        (all(), Update(vec![1])),
        (put(), all()),
        (put(), Append(vec![10])),
        (all(), put()),
        (put(), Compact),
        (put(), Ingest(vec![10])),
    ] {
        machine::run(0, async move {
            let world = World::new(Kind::Sorted);
            let (busy, other) = (distant(&world), distant(&world));
            run_all(
                &busy,
                [Create((0..8).collect())]
                    .into_iter()
                    .chain(closing_edits()),
            )
            .await;
            let keep_busy = async {
                while now() < seconds(8) {
                    busy.call(in_loop.clone()).await.unwrap();
                }
            };
            let commit = async {
                sleep(seconds(1)).await;
                other.call_within(seconds(5), once.clone()).await
            };
            let ((), outcome) = futures::join!(keep_busy, commit);
            assert!(outcome.is_ok(), "{once:?} beside {in_loop:?}: {outcome:?}");
        });
    }
}

#[test]
fn the_ticket_of_a_process_that_died_holds_others_up_once() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        let program = distant(&world);
        run_all(&program, [Create(vec![1])]).await;
        let ticket = format!("{PREFIX}turns/{:032x}.ticket", 1);
        world
            .contents
            .lock()
            .objects
            .insert(ticket.clone(), "..".into());
        let began = now();
        run_all(&program, (0..20).map(|_| Edit(vec![Step::Put(1)]))).await;
        assert!(!world.contents.lock().objects.contains_key(&ticket));
        assert!((seconds(2)..seconds(5)).contains(&(now() - began)));
    });
}

#[test]
fn writers_that_each_put_one_row_and_die_leave_few_files_to_read() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        run_all(&distant(&world), [Create(vec![])]).await;
        for first in (0..1500).step_by(10) {
            let program = distant(&world);
            run_all(
                &program,
                [Edit((first..first + 10).map(Step::Put).collect())],
            )
            .await;
            program.process.kill();
        }
        let table = world
            .session(0, None)
            .open(&world.uri(), Default::default())
            .await
            .unwrap();
        let content = table.snapshots().known().content().clone();
        assert_eq!(content.rows, 1500);
        assert!(
            content.fragment_count() < 24 && content.key_runs.len() < 24,
            "{content:?}"
        );
    });
}
