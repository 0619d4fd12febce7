//! Finds the rows that have some keys.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures::TryStreamExt;
use futures::future::{join, try_join};
use tarn_runtime::{ErrorKind, Result};

use super::{RowLocation, Snapshot, Snapshots, Source};
use crate::data::{Expect, find_in_runs, fragment_list};
use crate::schema::Key;
use crate::wal::{Generation, cached_generation, open_generations};

/// Where each key's row is in one snapshot, if it has one.
pub struct Located {
    pub snapshot: Snapshot,
    pub locations: Vec<Option<RowLocation>>,
}

impl Snapshots {
    /// Locates the keys, and gives what `read` makes of their rows.
    pub async fn look_up<T, Read>(
        &self,
        keys: &[Key],
        source: Source,
        read: impl Fn(Located) -> Read,
    ) -> Result<T>
    where
        Read: Future<Output = Result<T>>,
    {
        let known = self.known();
        let (_, key_type) = known.schema.key()?;
        let keys = keys
            .iter()
            .map(|key| key_type.encode(key))
            .collect::<Result<Vec<_>>>()?;
        let keys: Vec<&[u8]> = keys.iter().map(Vec::as_slice).collect();
        if !self.is_fixed() && source != Source::Wal {
            match self
                .look_in_base(Snapshot::of_base(self.store(), known), &keys, &read)
                .await
            {
                Ok(Some(found)) => return Ok(found),
                // A missing file means that the known version has been cleaned up. A new snapshot settles that.
                Err(error) if error.kind() != ErrorKind::ObjectMissing => return Err(error),
                Ok(None) | Err(_) => {}
            }
        }
        let (keys, read) = (&keys, &read);
        let in_snapshot = |snapshot: Snapshot| async move {
            let locations = snapshot.locate(keys).await?;
            read(Located {
                snapshot,
                locations,
            })
            .await
        };
        Box::pin(self.read(source, in_snapshot)).await
    }

    /// The quick way. The base wins, so if it has every key, the WAL need not even be listed. `None` if it lacks one.
    async fn look_in_base<T, Read>(
        &self,
        known: Snapshot,
        keys: &[&[u8]],
        read: &impl Fn(Located) -> Read,
    ) -> Result<Option<T>>
    where
        Read: Future<Output = Result<T>>,
    {
        let row_ids = known.find_for_reading(keys).await?;
        if row_ids.is_empty() || row_ids.contains(&None) {
            return Ok(None);
        }
        // The known version may be too old. That is checked beside the read, since it nearly always is not.
        let version = known.version.clone();
        let check = self
            .log()
            .head
            .of_table(self.table_id(), self.freshness.hit_lag());
        let (newest, found) = join(
            check,
            read(Located {
                snapshot: known,
                locations: in_base(&row_ids),
            }),
        )
        .await;
        let newest = newest?;
        if Arc::ptr_eq(&newest, &version) {
            return found.map(Some);
        }
        // A row id stands for the same values for ever. So the read holds if the keys still lead to the same ids.
        let newest = Snapshot::of_base(self.store(), newest);
        let still_holds = Arc::ptr_eq(newest.schema(), &version.schema)
            && Box::pin(newest.find_for_reading(keys)).await? == row_ids;
        if still_holds {
            found.map(Some)
        } else {
            Ok(None)
        }
    }
}

impl Snapshot {
    /// For each key, the id of its live row in the base.
    pub async fn find_in_base(&self, keys: &[&[u8]], expect: Expect) -> Result<Vec<Option<u64>>> {
        let find = find_in_runs(self.folder(), &self.content().key_runs, keys, expect);
        let (found, deleted) = try_join(find, self.deleted()).await?;
        let mut row_ids = vec![None; keys.len()];
        for (key, row_id) in found
            .into_iter()
            .filter(|(_, row_id)| !deleted.contains(*row_id))
        {
            row_ids[key] = Some(row_id);
        }
        Ok(row_ids)
    }

    /// Like [`Self::find_in_base`], for a caller that goes on to read the rows. It will need the fragment lists, so
    /// the first such caller loads those at the same time, and saves a trip.
    async fn find_for_reading(&self, keys: &[&[u8]]) -> Result<Vec<Option<u64>>> {
        let find = self.find_in_base(keys, Expect::Present);
        let has_few_lists =
            (1..=fragment_list::PARALLEL_LISTS).contains(&self.content().lists.len());
        if has_few_lists
            && self.folder().is_remote()
            && !self.version.lists_wanted.swap(true, Relaxed)
        {
            return Ok(Box::pin(try_join(find, self.fragments())).await?.0);
        }
        find.await
    }

    /// Asks the base first, and the WAL only for the keys that the base lacks.
    async fn locate(&self, keys: &[&[u8]]) -> Result<Vec<Option<RowLocation>>> {
        let row_ids = self.find_for_reading(keys).await?;
        let mut locations = if self.shows_base {
            in_base(&row_ids)
        } else {
            vec![None; keys.len()]
        };
        let missed: Vec<usize> = (0..keys.len())
            .filter(|&key| row_ids[key].is_none())
            .collect();
        if !missed.is_empty() {
            let missed_keys: Vec<&[u8]> = missed.iter().map(|&key| keys[key]).collect();
            for (key, found) in missed
                .into_iter()
                .zip(self.find_in_wal(&missed_keys).await?)
            {
                locations[key] = found;
            }
        }
        Ok(locations)
    }

    /// Whether a pending row has one of the keys, even a row that the base hides.
    pub async fn has_pending_row_among(&self, keys: &[&[u8]]) -> Result<bool> {
        Ok(self.find_in_wal(keys).await?.iter().any(Option::is_some))
    }

    /// A pending row for each key that has one. Generations in the cache are asked first, and others are opened only
    /// until every key is found.
    async fn find_in_wal(&self, keys: &[&[u8]]) -> Result<Vec<Option<RowLocation>>> {
        let table_id = self.version.table_id();
        let mut found = vec![None; keys.len()];
        let mut wanted: Vec<usize> = (0..keys.len()).collect();
        let mut finds_the_rest = |generation: Arc<Generation>| {
            wanted.retain(|&key| {
                let row = generation.keys().find(keys[key]);
                found[key] = row.map(|row| RowLocation::Wal {
                    generation: generation.clone(),
                    row,
                });
                found[key].is_none()
            });
            wanted.is_empty()
        };
        let mut uncached = Vec::new();
        for name in self.pending_generations() {
            match cached_generation(&self.store, table_id, *name)
                .await
                .map(&mut finds_the_rest)
            {
                Some(true) => return Ok(found),
                Some(false) => {}
                None => uncached.push(*name),
            }
        }
        let mut opened = open_generations(&self.store, table_id, uncached);
        while opened
            .try_next()
            .await?
            .is_some_and(|generation| !finds_the_rest(generation))
        {}
        Ok(found)
    }
}

fn in_base(row_ids: &[Option<u64>]) -> Vec<Option<RowLocation>> {
    row_ids
        .iter()
        .map(|row_id| row_id.map(|row_id| RowLocation::Base { row_id }))
        .collect()
}
