//! Every layout gives the same rows. The simulated store stands in for a remote one, where lookups differ.

use arrow::array::UInt64Array;
use arrow::compute::take_record_batch;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::machine;
use super::store::Kind;
use super::world::World;
use crate::tests::types::{ordinary_types, random_array, with_ids};
use crate::tests::{assert_sound, from, scan};
use crate::*;

#[test]
fn every_type_comes_back_from_every_layout() {
    const ROWS: usize = 1500;
    for (seed, layout) in (0..).zip(["rows", "plain", "format-1"]) {
        for types in ordinary_types().chunks(6).map(<[_]>::to_vec) {
            machine::run(seed, async move {
                let (world, mut random) = (World::new(Kind::Sorted), SmallRng::seed_from_u64(seed));
                let columns = types
                    .iter()
                    .map(|data_type| random_array(&mut random, data_type, ROWS, 0.1));
                let all = with_ids(columns, ROWS);
                let properties = vec![("layout".into(), layout.into())];
                let options = OpenOptions {
                    properties,
                    ..Default::default()
                };
                let session = world.session(1 << 30, None);
                let table = session
                    .create(&world.uri(), options, Some("id"), Batches::of(all.clone()))
                    .await
                    .unwrap();

                for count in [1, 1, 3, 200] {
                    let wanted = UInt64Array::from_iter_values(
                        (0..count).map(|_| random.random_range(0..ROWS as u64)),
                    );
                    let keys: Vec<Key> = wanted
                        .values()
                        .iter()
                        .map(|row| Key::Int(*row as i64 - 100))
                        .collect();
                    let found = table.get(&keys, &from(Source::All)).await.unwrap().rows;
                    assert_eq!(found, take_record_batch(&all, &wanted).unwrap(), "{layout}");
                }
                assert_eq!(scan(&table, Source::All).await.unwrap(), all, "{layout}");
                assert_sound(&table).await;
            });
        }
    }
}
