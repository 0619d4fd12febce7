//! Fails each request of each operation in turn, once and for good, before it lands and after.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::calls::Action::{self, *};
use super::calls::copy_uri;
use super::machine::{self, millis};
use super::store::{Fate, Fault, Kind};
use super::world::{Settings, World};
use crate::tests::assert_sound;
use crate::{ErrorKind, Source};

/// Leaves every kind of file, and something for each operation to do.
fn preparation() -> [Action; 8] {
    let (first, second) = (Append(vec![3]), Append(vec![4]));
    [Create(vec![1, 2]), Index, Tag("a"), first, second, Append(vec![5]), Delete(vec![2]), Ingest(vec![6])]
}

/// Gives how many requests the operation sent.
fn run_failing(action: &Action, failing: std::ops::Range<usize>, fault: Fault) -> usize {
    let (action, sent) = (action.clone(), Arc::new(AtomicUsize::new(0)));
    machine::run(0, async move {
        let (world, counter) = (World::new(Kind::Sorted), sent.clone());
        let other = world.program(Settings::default());
        for step in preparation().into_iter().chain(matches!(action, Create(_)).then_some(Drop)) {
            other.call(step).await.unwrap();
        }
        let blame = format!("{action:?} with {fault:?} for requests {failing:?}");
        let (is_spared, is_copy) = (failing.is_empty(), matches!(action, Copy));
        let network = Arc::new(move |_, _: &str| {
            let fails = failing.contains(&counter.fetch_add(1, Relaxed));
            Fate { before: millis(1..2), after: Duration::ZERO, fault: fails.then_some(fault) }
        });
        let outcome =
            world.program(Settings { network: Some(network), ..Default::default() }).call(action).await;
        assert!(outcome.is_ok() || !is_spared, "{blame}: {outcome:?}");
        world.check().await.unwrap_or_else(|violation| panic!("{blame}: {violation:?}"));
        if is_copy {
            assert_copy_is_whole_or_absent(&world, outcome.map(drop).map_err(|error| error.kind())).await;
        }
        sent.load(Relaxed)
    })
}

async fn assert_copy_is_whole_or_absent(world: &World, outcome: Result<(), ErrorKind>) {
    match world.session(0, None).open(&copy_uri(&world.uri()), Default::default()).await {
        Ok(copy) => {
            assert!(matches!(outcome, Ok(()) | Err(ErrorKind::CommitUnknown)));
            assert_eq!(copy.count(Source::All, None).await.unwrap(), 5);
            assert_sound(&copy).await;
        }
        Err(error) => assert!(outcome.is_err() && error.kind() == ErrorKind::TableNotFound),
    }
}

#[test]
fn whichever_request_fails_an_operation_is_all_or_nothing_and_the_table_is_sound() {
    let keys = || vec![1, 6, 7];
    #[rustfmt::skip]
    let actions = [
        Create(keys()), Drop, Ingest(keys()), Append(vec![7]), Upsert(keys()), Update(keys()), Delete(keys()),
        Overwrite(keys()), Restore(4), RestoreTag("a"), Merge, Tag("b"), MoveTag("a"), DeleteTag("a"),
        Compact, Index, Optimize, Cleanup(Duration::ZERO), Maintain, Get(keys()), Scan, Search, Snapshot,
        ReadVersion(4), ReadTag("a"), StagedUpsert(keys()), IndexInSteps, MergeAway(keys()), Columns, Copy,
        Verify, SetAside,
    ];
    let mut runs = 0;
    for action in &actions {
        for first in 0..run_failing(action, 0..0, Fault::Refused) {
            for (end, fault) in [(first + 1, Fault::Refused), (usize::MAX, Fault::ReplyLost)] {
                run_failing(action, first..end, fault);
                runs += 1;
            }
        }
    }
    println!("{runs} runs");
    assert!(runs > 20 * actions.len());
}
