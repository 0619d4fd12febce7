//! Random operations from several sessions, against two maps.

use std::collections::BTreeMap;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::*;

const KEYS: i64 = 400;

#[derive(Clone, Default)]
struct Model {
    base: BTreeMap<i64, i64>,
    pending: BTreeMap<i64, i64>,
}

impl Model {
    fn merge(&mut self) {
        self.base.append(&mut self.pending);
    }

    fn rows(&self, source: Source) -> BTreeMap<i64, i64> {
        let base = self.base.iter().filter(|_| source != Source::Wal);
        base.chain(self.pending.iter().filter(|_| source != Source::Base)).map(|(id, n)| (*id, *n)).collect()
    }

    async fn check(&self, table: &Table, source: Source) {
        let expected = self.rows(source);
        let mut values: Vec<i64> = expected.values().copied().collect();
        let found = table.get(&(0..KEYS).map(key).collect::<Vec<_>>(), &from(source)).await.unwrap();
        assert_eq!(found.positions, expected.keys().map(|id| *id as usize).collect::<Vec<_>>());
        assert_eq!(numbers(&found.rows, "n"), values);
        if let Some((id, n)) = expected.first_key_value() {
            assert_eq!(get(table, *id, source).await, Some(*n));
        }
        let mut scanned = numbers(&scan(table, source).await.unwrap(), "n");
        scanned.sort();
        values.sort();
        assert_eq!(scanned, values);
        assert_eq!(table.count(source, None).await.unwrap(), values.len() as u64);
    }
}

async fn run(seed: u64) {
    let mut random = SmallRng::seed_from_u64(seed);
    let place = Place::new();
    place.create(rows([])).await;
    let strict = || OpenOptions { freshness: Freshness::Strict, ..Place::options() };
    let mut tables = [place.open_with(strict()).await.unwrap(), place.open_with(strict()).await.unwrap()];
    let mut model = Model::default();
    let (mut tags, mut snapshots) = (Vec::new(), Vec::new());

    for step in 0..120 {
        let table = &tables[random.random_range(0..2)];
        let ids = (0..random.random_range(1..5)).map(|_| random.random_range(0..KEYS));
        let mut new: BTreeMap<i64, i64> = ids.map(|id| (id, step * KEYS + id)).collect();
        match random.random_range(0..40) {
            0..18 => {
                // Which of two pending rows survives depends on the random names of shards.
                new.retain(|id, _| !model.pending.contains_key(id));
                table.ingest(pairs(new.clone())).await.unwrap();
                model.pending.extend(new.into_iter().filter(|(id, _)| !model.base.contains_key(id)));
            }
            18..30 => {
                model.merge();
                let outcome = table.append(Batches::of(pairs(new.clone()))).await;
                if new.keys().any(|id| model.base.contains_key(id)) {
                    assert_fails(outcome, ErrorKind::DuplicateKey, "is already in the table");
                } else {
                    outcome.unwrap();
                    model.base.extend(new);
                }
            }
            30..33 => {
                table.merge_wal().await.unwrap();
                model.merge();
            }
            33 if seed.is_multiple_of(2) => {
                table.overwrite(Batches::of(pairs(new.clone()))).await.unwrap();
                model = Model { base: new, pending: BTreeMap::new() };
            }
            34 => {
                table.create_tag(&tags.len().to_string()).await.unwrap();
                model.merge();
                tags.push(model.clone());
            }
            35 if !tags.is_empty() && seed.is_multiple_of(2) => {
                let tag = random.random_range(0..tags.len());
                table.restore_tag(&tag.to_string()).await.unwrap();
                model = tags[tag].clone();
            }
            36 => snapshots.push((At::Snapshot(table.snapshot().await.unwrap().1), model.clone())),
            _ => tables[0] = place.open_with(strict()).await.unwrap(),
        }
        let source = [Source::All, Source::Base, Source::Wal][random.random_range(0..3)];
        model.check(&tables[random.random_range(0..2)], source).await;
    }

    let copy = Place::new();
    tables[0].copy_to(copy.uri(), None).await.unwrap();
    for (at, model) in snapshots {
        model.check(&place.open_with(OpenOptions { at, ..strict() }).await.unwrap(), Source::All).await;
    }
    drop(place);
    model.check(&copy.open().await, Source::All).await;
    for (tag, model) in tags.into_iter().enumerate() {
        model
            .check(
                &copy.open_with(OpenOptions { at: At::Tag(tag.to_string()), ..strict() }).await.unwrap(),
                Source::All,
            )
            .await;
    }
}

#[tokio::test]
async fn a_table_behaves_as_a_map_through_any_session() {
    for seed in 0..4 {
        println!("seed {seed}");
        run(seed).await;
    }
}
