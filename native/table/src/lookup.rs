//! Finds rows by key, base first. The base always wins over the WAL, so a hit there needs no view and
//! opens no generation.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::RecordBatch;
use futures::future::{join, try_join};
use tarn_runtime::{ErrorKind, Latency, Result};

use crate::fragment::list::PARALLEL_LISTS;
use crate::keys::Expect;
use crate::rows::{Place, Purpose};
use crate::version::Version;
use crate::wal::View;
use crate::{Key, ReadOptions, Source, Table};

pub struct Found {
    /// In the order of the keys.
    pub rows: RecordBatch,
    /// For each row, the position of its key among those that were asked for.
    pub positions: Vec<usize>,
}

/// Where each key's row is, in one version.
pub(crate) struct Located {
    pub version: Arc<Version>,
    pub places: Vec<Option<Place>>,
}

impl Table {
    pub async fn get(&self, keys: &[Key], options: &ReadOptions) -> Result<Found> {
        let _timer = self.state.session.metrics.time(Latency::Lookup);
        let read = |Located { version, places }| async move {
            let columns = version.schema.project(options.columns.as_deref())?;
            let (positions, places): (_, Vec<_>) =
                places.into_iter().enumerate().filter_map(|(at, place)| Some((at, place?))).unzip();
            let rows = self.state.read_rows(&version, &places, &columns, Purpose::Lookup).await?;
            Ok(Found { rows, positions })
        };
        self.run(self.look_up(keys, options.source, read)).await
    }

    /// Locates the keys as freshly as the handle promises, and gives what `read` makes of them.
    pub(crate) async fn look_up<T, Read>(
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
        let keys = keys.iter().map(|key| key_type.encode(key)).collect::<Result<Vec<_>>>()?;
        let keys: Vec<&[u8]> = keys.iter().map(Vec::as_slice).collect();
        if self.fixed.is_none() && source != Source::Wal {
            match self.look_in_base(known, &keys, &read).await {
                Ok(Some(found)) => return Ok(found),
                Err(error) if error.kind() != ErrorKind::ObjectMissing => return Err(error),
                Ok(None) | Err(_) => {}
            }
        }
        let (keys, read) = (&keys, &read);
        let in_view = |view: Arc<View>| async move { read(self.locate(&view, keys, source).await?).await };
        Box::pin(self.read_view(source, in_view)).await
    }

    /// `None` unless the base has every key.
    async fn look_in_base<T, Read>(
        &self,
        known: Arc<Version>,
        keys: &[&[u8]],
        read: &impl Fn(Located) -> Read,
    ) -> Result<Option<T>>
    where
        Read: Future<Output = Result<T>>,
    {
        let row_ids = self.row_ids(&known, keys).await?;
        if row_ids.is_empty() || row_ids.contains(&None) {
            return Ok(None);
        }
        // The check runs beside the read, since it nearly always finds that the read was right.
        let newest = self.state.head.of_table(self.id(), self.options.freshness.hit_lag());
        let (newest, found) =
            join(newest, read(Located { version: known.clone(), places: in_base(&row_ids) })).await;
        let newest = newest?;
        // A row id stands for the same values for ever.
        let holds = Arc::ptr_eq(&newest, &known)
            || Arc::ptr_eq(&newest.schema, &known.schema)
                && Box::pin(self.row_ids(&newest, keys)).await? == row_ids;
        if holds { found.map(Some) } else { Ok(None) }
    }

    async fn locate(&self, view: &View, keys: &[&[u8]], source: Source) -> Result<Located> {
        let row_ids = self.row_ids(&view.version, keys).await?;
        let mut places = if source == Source::Wal { vec![None; keys.len()] } else { in_base(&row_ids) };
        let missed: Vec<usize> = (0..keys.len()).filter(|&key| row_ids[key].is_none()).collect();
        if source != Source::Base && !missed.is_empty() {
            let missed_keys: Vec<&[u8]> = missed.iter().map(|&key| keys[key]).collect();
            for (key, found) in missed.into_iter().zip(self.state.find_pending(view, &missed_keys).await?) {
                places[key] = found.map(|(generation, row)| Place::Wal { generation, row });
            }
        }
        Ok(Located { version: view.version.clone(), places })
    }

    async fn row_ids(&self, version: &Version, keys: &[&[u8]]) -> Result<Vec<Option<u64>>> {
        let (folder, content) = (&self.state.folder, version.content());
        let find = version.find_keys(folder, keys, Expect::Present);
        // Loading the fragment lists beside the first search saves it a trip.
        let has_few_lists = (1..=PARALLEL_LISTS).contains(&content.lists.len());
        if has_few_lists && folder.is_remote() && !version.lists_wanted.swap(true, Relaxed) {
            return Ok(Box::pin(try_join(find, content.fragments_from(folder, 0))).await?.0);
        }
        find.await
    }
}

fn in_base(row_ids: &[Option<u64>]) -> Vec<Option<Place>> {
    row_ids.iter().map(|row_id| row_id.map(|row_id| Place::Base { row_id })).collect()
}
