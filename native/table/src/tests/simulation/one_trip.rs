//! Views and ingests that take one trip, and what makes each of them safe.

use std::time::Duration;

use tarn_runtime::sleep;

use super::calls::Action::*;
use super::checker::Check;
use super::machine;
use super::races::{ALL_KINDS, assert_needs, held_back, seconds};
use super::store::{Kind, Verb};
use super::world::{Program, Settings, World};
use crate::format::Rule;

/// A reader whose second listing of the WAL is held back, while its look at the newest version is not.
async fn reader_with_a_late_listing(world: &World) -> Program {
    let reader = held_back(world, seconds(5), 1, |verb, path| {
        verb == Verb::List && path.contains("wal/")
    });
    reader.call(Scan).await.unwrap();
    reader
}

#[test]
fn a_generation_that_comes_and_goes_between_two_listings_is_not_missed() {
    assert_needs(
        Rule::SweepLeavesAMark,
        &[Kind::Sorted],
        "no acknowledged row is hidden",
        |world| async move {
            let other = world.program(Settings::default());
            other.call(Create(vec![1])).await.unwrap();
            let reader = reader_with_a_late_listing(&world).await;
            other.call(Ingest(vec![2])).await.unwrap();
            let _read = reader.call(Scan);
            sleep(seconds(1)).await;
            other.call(Merge).await.unwrap();
            other.call(Cleanup(Duration::ZERO)).await.unwrap();
            world.check().await
        },
    );
}

#[test]
fn a_drop_between_two_listings_hides_no_row() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        let other = world.program(Settings::default());
        other.call(Create(vec![1])).await.unwrap();
        let reader = reader_with_a_late_listing(&world).await;
        reader.call(Get(vec![1])).await.unwrap();
        other.call(Ingest(vec![2])).await.unwrap();
        let read = reader.call(Get(vec![2]));
        sleep(seconds(1)).await;
        other.call(Drop).await.unwrap();
        assert!(read.await.unwrap_err().to_string().ends_with("was dropped"));
        world.check().await.unwrap();
    });
}

/// A writer takes a lease, and ingests again after `pause`. Meanwhile another ends the epoch as soon as it may.
async fn ingest_while_the_epoch_ends(world: World, pause: Duration, slowness: f64) -> Check {
    let (other, writer) = (
        world.program(Settings::default()),
        world.program(Settings::default()),
    );
    writer.process.slow_its_clock(slowness);
    other.call(Create(vec![1])).await.unwrap();
    other.call(Set("ingest_lease", "true")).await.unwrap();
    writer.call(Ingest(vec![2])).await.unwrap();
    let merges = async {
        for key in 10..30 {
            other.call(Ingest(vec![key])).await.unwrap();
            other.call(Merge).await.unwrap();
        }
    };
    let ingest = async {
        sleep(pause).await;
        writer.call(Ingest(vec![3])).await.unwrap();
    };
    futures::join!(merges, ingest);
    world.check().await
}

#[test]
fn an_epoch_does_not_end_while_a_writer_has_a_lease_on_it() {
    assert_needs(
        Rule::LeasesAreWaitedOut,
        &ALL_KINDS,
        "no acknowledged row is hidden",
        |world| ingest_while_the_epoch_ends(world, Duration::from_millis(400), 0.0),
    );
}

#[test]
fn a_lease_holds_with_a_clock_that_is_slow_within_the_margin_and_no_further() {
    let run = |millis, slowness| {
        machine::run(
            0,
            ingest_while_the_epoch_ends(
                World::new(Kind::Sorted),
                Duration::from_millis(millis),
                slowness,
            ),
        )
    };
    for millis in (100..2000).step_by(100) {
        run(millis, 0.19).unwrap();
    }
    assert_eq!(
        run(1500, 0.9).unwrap_err().promise,
        "no acknowledged row is lost"
    );
}

#[test]
fn a_drop_waits_until_no_writer_has_a_lease() {
    assert_needs(
        Rule::LeasesAreWaitedOut,
        &ALL_KINDS,
        "no acknowledged row is lost",
        |world| async move {
            let (other, writer) = (
                world.program(Settings::default()),
                world.program(Settings::default()),
            );
            other.call(Create(vec![1])).await.unwrap();
            other.call(Set("ingest_lease", "true")).await.unwrap();
            writer.call(Ingest(vec![2])).await.unwrap();
            other.call(Drop).await.unwrap();
            let _ = writer.call(Ingest(vec![3])).await;
            world.check().await
        },
    );
}
