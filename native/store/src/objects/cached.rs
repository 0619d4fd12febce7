//! Reads of an object through the caches: memory first, then the second tier, and then the store.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use tarn_runtime::Result;
use xxhash_rust::xxh3::xxh3_128;

use super::Object;
use super::object::PARALLEL_REQUESTS;
use super::ranges::Requests;
use crate::cache::{Key, Slot, Weigh};
use crate::extent::Extent;
use crate::options::digest;

impl Object {
    /// Reads ranges through the cache. `decode` gets a range's index and its bytes, checks them, and
    /// keeps no part of them, since they may be a slice of a much larger answer.
    pub async fn cached_ranges<T: Weigh>(
        &self,
        ranges: &[(Range<u64>, Slot)],
        decode: impl Fn(usize, &[u8]) -> Result<T>,
    ) -> Result<Vec<Arc<T>>> {
        let mut values = Vec::with_capacity(ranges.len());
        for (_, slot) in ranges {
            values.push(self.peek(*slot).await);
        }
        let missing: Vec<usize> = (0..ranges.len())
            .filter(|&index| values[index].is_none())
            .collect();
        if !missing.is_empty() {
            let wanted: Vec<_> = missing
                .iter()
                .map(|&index| ranges[index].0.clone())
                .collect();
            let Requests { spans, places } = self.plan_scattered(&wanted);
            let at_once = PARALLEL_REQUESTS * wanted.len().div_ceil(spans.len());
            // A request is sent only if this caller is the one to load some range of it.
            let answers: Vec<_> = spans
                .into_iter()
                .map(|span| self.read_span(span).boxed().shared())
                .collect();
            let mut loads = Vec::with_capacity(missing.len());
            for (&index, (request, place)) in missing.iter().zip(places) {
                let (answer, decode, slot) = (answers[request].clone(), &decode, ranges[index].1);
                let fetch = async move { self.cut(&answer.await?, place) };
                loads.push(self.memo(
                    slot,
                    self.tiered(slot, fetch, move |bytes| decode(index, bytes).map(Arc::new)),
                ));
            }
            // An answer is now freed with the last of its loads.
            drop(answers);
            let loaded: Vec<_> = stream::iter(loads).buffered(at_once).try_collect().await?;
            for (index, value) in missing.into_iter().zip(loaded) {
                values[index] = Some(value);
            }
        }
        Ok(values.into_iter().flatten().collect())
    }

    /// Reads and decodes an extent once for the whole session.
    pub async fn cached<T: Weigh>(
        &self,
        extent: Extent,
        decode: impl Fn(Bytes) -> Result<T>,
    ) -> Result<Arc<T>> {
        if let Some(value) = self.peek(extent.into()).await {
            return Ok(value);
        }
        let decode = |bytes: &Bytes| {
            extent
                .verify(bytes)
                .and_then(|()| decode(bytes.clone()))
                .map(Arc::new)
        };
        let load = self.tiered(extent.into(), self.read_span(extent.range()), decode);
        Box::pin(self.memo(extent.into(), load)).await
    }

    /// Like [`Self::cached`] for many extents, with near ones read in one request.
    pub async fn cached_extents<T: Weigh>(
        &self,
        extents: &[Extent],
        decode: impl Fn(usize, &[u8]) -> Result<T>,
    ) -> Result<Vec<Arc<T>>> {
        let ranges: Vec<_> = extents
            .iter()
            .map(|&extent| (extent.range(), extent.into()))
            .collect();
        self.cached_ranges(&ranges, |index, bytes| {
            extents[index]
                .verify(bytes)
                .and_then(|()| decode(index, bytes))
        })
        .await
    }

    /// Caches a value that is derived from this object in some other way.
    pub async fn memo<T: Weigh>(
        &self,
        slot: Slot,
        load: impl Future<Output = Result<Arc<T>>>,
    ) -> Result<Arc<T>> {
        self.store
            .caches
            .first
            .get_or_load(self.cache_key(slot), load)
            .await
    }

    pub async fn peek<T: Weigh>(&self, slot: Slot) -> Option<Arc<T>> {
        self.store.caches.first.peek(self.cache_key(slot)).await
    }

    pub fn has_second_tier(&self) -> bool {
        self.store.caches.second.is_some()
    }

    /// Decodes the bytes that the second tier has for a slot, or else those that `fetch` gives. `decode` must
    /// check them: only what it accepts is kept, and what it refuses from the tier is fetched again.
    pub async fn tiered<T>(
        &self,
        slot: Slot,
        fetch: impl Future<Output = Result<Bytes>>,
        decode: impl Fn(&Bytes) -> Result<T>,
    ) -> Result<T> {
        let decode = |bytes: &Bytes| decode(bytes).map_err(|error| self.name_in(error));
        let Some(tier) = self
            .store
            .caches
            .second
            .as_ref()
            .filter(|_| self.held.is_none())
        else {
            return decode(&fetch.await?);
        };
        let through_tier = async {
            let key = digest([
                &*format!(
                    "{} {} {}",
                    self.store.shared_identity().await?,
                    slot.0,
                    slot.1
                ),
                &self.path,
            ]);
            if let Some(value) = tier.get(key, |bytes| decode(bytes).ok()).await {
                return Ok(value);
            }
            let bytes = fetch.await?;
            let value = decode(&bytes)?;
            tier.put(key, bytes).await;
            Ok(value)
        };
        Box::pin(through_tier).await
    }

    fn cache_key(&self, slot: Slot) -> Key {
        Key {
            store: self.store.id,
            path_hash: xxh3_128(self.path.as_bytes()),
            slot,
        }
    }
}

impl From<Extent> for Slot {
    fn from(extent: Extent) -> Self {
        Self(extent.offset, extent.checksum)
    }
}
