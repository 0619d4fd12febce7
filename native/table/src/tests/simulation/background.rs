//! The merge that follows an ingest, on the simulation's clock.

use std::sync::Arc;

use tarn_runtime::sleep;

use super::calls::Action::*;
use super::machine;
use super::races::seconds;
use super::stale_writes::run_all;
use super::store::{Fate, Fault, Kind};
use super::world::{Settings, World};

#[test]
fn a_background_merge_that_fails_is_tried_again() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        run_all(&world.program(Settings::default()), [Create(vec![1])]).await;
        let outage = seconds(2)..seconds(600);
        let network = move |_, _: &str| Fate {
            fault: outage.contains(&machine::now()).then_some(Fault::Refused),
            ..Default::default()
        };
        let settings = Settings {
            network: Some(Arc::new(network)),
            auto_merge: true,
            ..Default::default()
        };
        run_all(&world.program(settings), [Ingest(vec![2])]).await;
        let commits = || world.contents.lock().commits.len();
        sleep(seconds(599)).await;
        assert_eq!(commits(), 1);
        sleep(seconds(302)).await;
        assert_eq!(commits(), 2);
    });
}

#[test]
fn a_first_ingest_that_is_large_is_merged_without_a_wait() {
    machine::run(0, async {
        let world = World::new(Kind::Sorted);
        let program = world.program(Settings {
            auto_merge: true,
            ..Default::default()
        });
        run_all(&program, [Create(vec![]), Ingest((0..40_000).collect())]).await;
        sleep(seconds(1)).await;
        assert_eq!(world.contents.lock().commits.len(), 2);
    });
}
