//! Writes that were prepared for a table as it no longer is. Each passes, and fails the checker without its rule.

use tarn_runtime::sleep;

use super::calls::Action::{self, *};
use super::checker::Check;
use super::machine;
use super::races::{ALL_KINDS, assert_needs, held_back, seconds};
use super::store::{Kind, Verb};
use super::workload::swap_of_names;
use super::world::{Program, Settings, World};
use crate::format::Rule;
use crate::{ErrorKind, Result};

const WRONG_COLUMN: &str = "a value lands in the column that it was written to";

pub async fn run_all(program: &Program, actions: impl IntoIterator<Item = Action>) {
    for action in actions {
        program.call(action).await.unwrap();
    }
}

/// Runs the actions in one process, and then commits what was staged last, which may be refused.
async fn commit_after(world: World, actions: Vec<Action>) -> Check {
    let program = world.program(Settings::default());
    run_all(&program, [Create(vec![1, 2])].into_iter().chain(actions)).await;
    let _ = program.call(CommitStaged(0)).await;
    world.check().await
}

/// Each gives the name `a` to another column.
fn changes_of_names() -> [Vec<Action>; 3] {
    [
        swap_of_names().to_vec(),
        vec![DropColumn("a"), AddColumn("a")],
        vec![RenameColumn("a", "c"), AddColumn("a")],
    ]
}

fn kind_of<T>(outcome: Result<T>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind())
}

#[test]
fn a_writer_starts_from_the_columns_that_another_process_has_left() {
    assert_needs(
        Rule::WriterStartsFromFreshColumns,
        &ALL_KINDS,
        WRONG_COLUMN,
        |world| async move {
            let (stale, other) = (
                world.program(Settings::default()),
                world.program(Settings::default()),
            );
            run_all(&stale, [Create(vec![1]), Scan]).await;
            run_all(&other, [DropColumn("a")]).await;
            let _ = stale.call(Append(vec![2]).staged()).await;
            let _ = stale.call(CommitStaged(0)).await;
            world.check().await
        },
    );
}

#[test]
fn rows_that_were_staged_by_names_that_now_mean_other_columns_are_refused() {
    for changes in changes_of_names() {
        assert_needs(
            Rule::StagedNamesAreChecked,
            &ALL_KINDS,
            WRONG_COLUMN,
            |world| {
                commit_after(
                    world,
                    [vec![Append(vec![3]).staged()], changes.clone()].concat(),
                )
            },
        );
    }
}

#[test]
fn a_staged_write_lands_once_whatever_has_taken_its_fragments_away() {
    for removal in [
        vec![Compact],
        vec![Overwrite(vec![1])],
        vec![Compact, Append(vec![4]), Compact],
    ] {
        let actions = [
            vec![Upsert(vec![3]).staged(), CommitStaged(0), Upsert(vec![3])],
            removal,
        ]
        .concat();
        assert_needs(
            Rule::RemovedFragmentsAreChecked,
            &ALL_KINDS,
            "a write lands once",
            |world| commit_after(world, actions.clone()),
        );
    }
}

#[test]
fn a_staged_write_lands_once_though_a_rival_commits_and_compacts_it_meanwhile() {
    assert_needs(
        Rule::RemovedFragmentsAreChecked,
        &ALL_KINDS,
        "a write lands once",
        |world| async move {
            let other = world.program(Settings::default());
            run_all(&other, [Create(vec![1]), Upsert(vec![2]).staged()]).await;
            let _late = held_back(&world, seconds(2), 0, |verb, _| verb == Verb::Create)
                .call(CommitStaged(0));
            sleep(seconds(1)).await;
            run_all(&other, [CommitStaged(0), Compact]).await;
            world.check().await
        },
    );
}

#[test]
fn a_staged_update_is_not_committed_across_a_restore() {
    let promise = "a cell that is not set keeps its value";
    assert_needs(
        Rule::NoStagedWriteCrossesARestore,
        &ALL_KINDS,
        promise,
        |world| {
            commit_after(
                world,
                vec![DropColumn("a"), Update(vec![1]).staged(), Restore(1)],
            )
        },
    );
}

#[test]
fn an_ingest_that_follows_a_change_of_names_writes_by_the_new_ones() {
    let restoring = [swap_of_names().as_slice(), &[Restore(1)]].concat();
    for changes in changes_of_names().into_iter().chain([restoring]) {
        assert_needs(
            Rule::ReusedNameIsWaitedOut,
            &ALL_KINDS,
            WRONG_COLUMN,
            |world| {
                let mut changes = changes.clone();
                async move {
                    let (stale, other) = (
                        world.program(Settings::default()),
                        world.program(Settings::default()),
                    );
                    let last = changes.split_off(if changes.len() > 3 { 3 } else { 0 });
                    run_all(&other, [Create(vec![1])].into_iter().chain(changes)).await;
                    run_all(&stale, [Scan]).await;
                    run_all(&other, last).await;
                    run_all(&stale, [Ingest(vec![2])]).await;
                    world.check().await
                }
            },
        );
    }
}

#[test]
fn an_insert_meets_a_key_that_was_ingested_while_it_ran() {
    let inserts = [
        (Append(vec![2]), ErrorKind::DuplicateKey),
        (MergeNew(vec![2]), ErrorKind::Conflict),
    ];
    for (insert, refusal) in inserts {
        machine::run(0, async move {
            let world = World::new(Kind::Sorted);
            let other = world.program(Settings::default());
            run_all(&other, [Create(vec![1])]).await;
            let slow = held_back(&world, seconds(2), 0, |verb, _| verb == Verb::Put).call(insert);
            sleep(seconds(1)).await;
            run_all(&other, [Ingest(vec![2])]).await;
            assert_eq!(kind_of(slow.await), Some(refusal));
            world.check().await.unwrap();
        });
    }
}
