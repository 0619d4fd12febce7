use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{ObjectStoreExt, PutMode};
use tarn_runtime::{Error, ErrorKind, Result, blocking};
use xxhash_rust::xxh3::xxh3_128;

use crate::cache::{Key, Slot, Weigh};
use crate::error::translate;
use crate::ranges::Requests;
use crate::store::Store;
use crate::{Extent, Upload, local};

/// Larger reads of the local disk leave the caller's thread, which may be driving sockets.
const MAX_INLINE_READ_BYTES: u64 = 1 << 20;
/// Fetching this much for nothing is cheaper than a second request.
const MAX_REMOTE_GAP_BYTES: u64 = 16 << 10;
const PARALLEL_REQUESTS: usize = 64;
/// S3 copies at most 5 GB in one request.
const MAX_SERVER_COPY_BYTES: u64 = 4 << 30;
/// A larger object goes in parts, so that no request outlasts its timeout.
const MAX_SINGLE_PUT_BYTES: usize = 128 << 20;
const CHUNK_BYTES: u64 = 8 << 20;

/// A name in a store. Its errors say which object they are about.
#[derive(Clone)]
pub struct Object {
    pub(crate) store: Arc<Store>,
    path: Arc<str>,
    name_start: usize,
}

/// The outcome of a create-if-absent that got an answer.
pub enum Created {
    Yes {
        etag: Option<String>,
    },
    /// Proves nothing about who wrote it: a retry of a request that had landed gets this too.
    AlreadyExists,
}

impl Object {
    pub(crate) fn new(store: Arc<Store>, prefix: &str, name: &str) -> Self {
        Self { store, path: [prefix, name].concat().into(), name_start: prefix.len() }
    }

    /// The name within the folder that gave this object.
    pub fn name(&self) -> &str {
        &self.path[self.name_start..]
    }

    pub fn uri(&self) -> String {
        self.store.service.root_uri() + &self.path
    }

    pub fn is_remote(&self) -> bool {
        self.store.is_remote()
    }

    pub fn blame(&self, error: Error) -> Error {
        error.context(self.name())
    }

    pub async fn read_whole(&self) -> Result<Bytes> {
        self.store.traffic().requests.add(1);
        let bytes = if self.store.is_local() {
            local::read_whole(&self.path).map_err(|error| self.blame(error))?
        } else {
            let path = self.location()?;
            self.translated(async { self.store.objects.get(&path).await?.bytes().await }.await)?
        };
        self.store.traffic().bytes_read.add(bytes.len());
        Ok(bytes)
    }

    /// The first `length` bytes, or all of a shorter object.
    pub async fn read_prefix(&self, length: u64) -> Result<Bytes> {
        Ok(self.fetch(vec![Range { start: 0, end: length }]).await?.pop().unwrap_or_default())
    }

    pub async fn read(&self, extent: Extent) -> Result<Bytes> {
        let bytes = self.read_span(extent.range()).await?;
        extent.verify(&bytes).map_err(|error| self.blame(error))?;
        Ok(bytes)
    }

    /// Reads extents only to check them, a bounded amount at a time.
    pub async fn verify(&self, extents: Vec<Extent>) -> Result<()> {
        for extents in extents.chunk_by(|a, b| a.offset / CHUNK_BYTES == b.offset / CHUNK_BYTES) {
            let ranges: Vec<_> = extents.iter().map(Extent::range).collect();
            for (extent, bytes) in extents.iter().zip(self.read_ranges(&ranges).await?) {
                extent.verify(&bytes).map_err(|error| self.blame(error))?;
            }
        }
        Ok(())
    }

    /// Reads ranges, near ones in one request. The caller checks the bytes.
    pub async fn read_ranges(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let Requests { spans, places } = self.plan(ranges);
        let answers = self.fetch(spans).await?;
        places.into_iter().map(|(request, place)| self.cut(&answers[request], place)).collect()
    }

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
        let missing: Vec<usize> = (0..ranges.len()).filter(|&index| values[index].is_none()).collect();
        if !missing.is_empty() {
            let wanted: Vec<_> = missing.iter().map(|&index| ranges[index].0.clone()).collect();
            let Requests { spans, places } = self.plan(&wanted);
            // A request is sent only if this caller is the one to load some range of it.
            let answers: Vec<_> =
                spans.into_iter().map(|span| self.read_span(span).boxed().shared()).collect();
            let mut loads = Vec::with_capacity(missing.len());
            for (&index, (request, place)) in missing.iter().zip(places) {
                let (answer, decode) = (answers[request].clone(), &decode);
                loads.push(self.memo(ranges[index].1, async move {
                    let bytes = self.cut(&answer.await?, place)?;
                    decode(index, &bytes).map(Arc::new).map_err(|error| self.blame(error))
                }));
            }
            let loaded: Vec<_> = stream::iter(loads).buffered(PARALLEL_REQUESTS).try_collect().await?;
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
        decode: impl FnOnce(Bytes) -> Result<T>,
    ) -> Result<Arc<T>> {
        if let Some(value) = self.peek(extent.into()).await {
            return Ok(value);
        }
        let load =
            async { decode(self.read(extent).await?).map(Arc::new).map_err(|error| self.blame(error)) };
        Box::pin(self.memo(extent.into(), load)).await
    }

    /// Like [`Self::cached`] for many extents, with near ones read in one request.
    pub async fn cached_extents<T: Weigh>(
        &self,
        extents: &[Extent],
        decode: impl Fn(usize, &[u8]) -> Result<T>,
    ) -> Result<Vec<Arc<T>>> {
        let ranges: Vec<_> = extents.iter().map(|&extent| (extent.range(), extent.into())).collect();
        self.cached_ranges(&ranges, |index, bytes| {
            extents[index].verify(bytes).and_then(|()| decode(index, bytes))
        })
        .await
    }

    /// Caches a value that is derived from this object in some other way.
    pub async fn memo<T: Weigh>(
        &self,
        slot: Slot,
        load: impl Future<Output = Result<Arc<T>>>,
    ) -> Result<Arc<T>> {
        self.store.cache.get_or_load(self.cache_key(slot), load).await
    }

    pub async fn peek<T: Weigh>(&self, slot: Slot) -> Option<Arc<T>> {
        self.store.cache.peek(self.cache_key(slot)).await
    }

    /// Writes a name that no other writer will pick. The object appears whole or not at all.
    pub async fn put(&self, bytes: Bytes) -> Result<()> {
        if self.is_remote() && bytes.len() > MAX_SINGLE_PUT_BYTES {
            let mut upload = self.upload();
            for chunk in bytes.chunks(CHUNK_BYTES as usize) {
                upload.write(bytes.slice_ref(chunk)).await?;
            }
            return upload.finish().await.map(drop);
        }
        self.count_write(bytes.len());
        self.translated(self.store.objects.put(&self.location()?, bytes.into()).await.map(drop))
    }

    pub async fn create(&self, bytes: Bytes) -> Result<Created> {
        self.count_write(bytes.len());
        match self.store.objects.put_opts(&self.location()?, bytes.into(), PutMode::Create.into()).await {
            Err(object_store::Error::AlreadyExists { .. }) => Ok(Created::AlreadyExists),
            outcome => Ok(Created::Yes { etag: self.translated(outcome)?.e_tag }),
        }
    }

    pub fn upload(&self) -> Upload {
        Upload::new(self.clone())
    }

    pub async fn delete(&self) -> Result<()> {
        self.store.traffic().requests.add(1);
        match self.translated(self.store.objects.delete(&self.location()?).await) {
            Err(error) if error.kind() == ErrorKind::ObjectMissing => Ok(()),
            outcome => outcome,
        }
    }

    /// Copies an object of `size` bytes: inside the store where it can, and through here otherwise.
    pub async fn copy_to(&self, target: &Object, size: u64) -> Result<()> {
        if self.store.id == target.store.id && size <= MAX_SERVER_COPY_BYTES {
            self.store.traffic().requests.add(1);
            match self.translated(self.store.objects.copy(&self.location()?, &target.location()?).await) {
                // A local copy is a hard link, which can't reach another file system.
                Err(error) if self.store.is_local() && error.kind() == ErrorKind::Storage => {}
                outcome => return outcome,
            }
        }
        let mut upload = target.upload();
        for start in (0..size).step_by(CHUNK_BYTES as usize) {
            upload.write(self.read_span(start..size.min(start + CHUNK_BYTES)).await?).await?;
        }
        upload.finish().await.map(drop)
    }

    pub(crate) fn location(&self) -> Result<Path> {
        Path::parse(&*self.path).map_err(Error::invalid)
    }

    pub(crate) fn translated<T>(&self, outcome: object_store::Result<T>) -> Result<T> {
        outcome.map_err(|error| self.blame(translate(error)))
    }

    pub(crate) fn count_write(&self, bytes: usize) {
        self.store.traffic().requests.add(1);
        self.store.traffic().bytes_written.add(bytes);
    }

    fn cache_key(&self, slot: Slot) -> Key {
        Key { store: self.store.id, path_hash: xxh3_128(self.path.as_bytes()), slot }
    }

    fn plan(&self, ranges: &[Range<u64>]) -> Requests {
        Requests::plan(ranges, if self.is_remote() { MAX_REMOTE_GAP_BYTES } else { 0 })
    }

    fn cut(&self, answer: &Bytes, place: Range<usize>) -> Result<Bytes> {
        if place.end > answer.len() {
            return Err(self.blame(Error::corrupt("the object is truncated")));
        }
        Ok(answer.slice(place))
    }

    async fn read_span(&self, span: Range<u64>) -> Result<Bytes> {
        let length = (span.end - span.start) as usize;
        self.cut(&self.fetch(vec![span]).await?.pop().unwrap_or_default(), 0..length)
    }

    /// Sends a request for each span. An answer is short where the object ends early.
    async fn fetch(&self, spans: Vec<Range<u64>>) -> Result<Vec<Bytes>> {
        self.store.traffic().requests.add(spans.len());
        let answers = if !self.store.is_local() {
            self.fetch_from_service(spans).boxed().await?
        } else if spans.iter().map(|span| span.end - span.start).sum::<u64>() <= MAX_INLINE_READ_BYTES {
            local::read(&self.path, &spans).map_err(|error| self.blame(error))?
        } else {
            let path = self.path.clone();
            blocking(move || local::read(&path, &spans)).await.map_err(|error| self.blame(error))?
        };
        self.store.traffic().bytes_read.add(answers.iter().map(Bytes::len).sum());
        Ok(answers)
    }

    async fn fetch_from_service(&self, spans: Vec<Range<u64>>) -> Result<Vec<Bytes>> {
        let path = &self.location()?;
        let request = |span: Range<u64>| async move {
            if span.is_empty() { Ok(Bytes::new()) } else { self.store.objects.get_range(path, span).await }
        };
        self.translated(stream::iter(spans).map(request).buffered(PARALLEL_REQUESTS).try_collect().await)
    }
}

impl From<Extent> for Slot {
    fn from(extent: Extent) -> Self {
        Self(extent.offset, extent.checksum)
    }
}
