use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use tarn_runtime::{Count, Error, ErrorKind, Latency, Result, blocking};

use super::Upload;
use super::ranges::Requests;
use super::store::Store;
use crate::backend::local::MAX_INLINE_BYTES;
use crate::backend::{Created, Part, local};
use crate::extent::Extent;
use crate::services::Reach;

/// Fetching this much for nothing is cheaper than a second request.
const MAX_REMOTE_GAP_BYTES: u64 = 16 << 10;
pub(super) const PARALLEL_REQUESTS: usize = 64;
/// S3 copies at most 5 GB in one request.
const MAX_SERVER_COPY_BYTES: u64 = 4 << 30;
/// A larger object goes in parts, so that a broken connection costs one part.
const MAX_SINGLE_PUT_BYTES: usize = 128 << 20;
const CHUNK_BYTES: u64 = 8 << 20;

/// A name in a store. Its errors say which object they are about.
#[derive(Clone)]
pub struct Object {
    pub(super) store: Arc<Store>,
    pub(super) path: Arc<str>,
    name_start: usize,
    /// Its bytes, if the caller has them. It is then never read from the store.
    pub(super) held: Option<Bytes>,
}

impl Object {
    pub(super) fn new(store: Arc<Store>, prefix: &str, name: &str) -> Self {
        Self {
            store,
            path: [prefix, name].concat().into(),
            name_start: prefix.len(),
            held: None,
        }
    }

    /// The same name, with its ranges read from these bytes.
    pub fn holding(self, bytes: Bytes) -> Self {
        Self {
            held: Some(bytes),
            ..self
        }
    }

    /// The name within the folder that gave this object.
    pub fn name(&self) -> &str {
        &self.path[self.name_start..]
    }

    pub fn uri(&self) -> String {
        [self.store.root_uri.as_str(), &self.path].concat()
    }

    pub fn is_remote(&self) -> bool {
        self.store.reach == Reach::Remote
    }

    pub fn name_in(&self, error: Error) -> Error {
        error.context(self.name())
    }

    /// `None` if there is no such object.
    pub async fn size(&self) -> Result<Option<u64>> {
        match self
            .store
            .request(Latency::StoreRead, self.store.backend.size(&self.path))
            .await
        {
            Err(error) if error.kind() == ErrorKind::ObjectMissing => Ok(None),
            size => size.map(Some),
        }
    }

    pub async fn read_whole(&self) -> Result<Bytes> {
        if self.store.reach != Reach::Local {
            return self.read_part(Part::Whole).await;
        }
        self.store.metrics.add(Count::Requests, 1);
        let bytes = local::read_whole(&self.path).map_err(|error| self.name_in(error))?;
        self.store.metrics.add(Count::BytesRead, bytes.len());
        Ok(bytes)
    }

    /// With the ETag that a listing would show for these bytes, if the store tells.
    pub async fn read_tagged(&self) -> Result<(Bytes, Option<String>)> {
        if self.store.reach == Reach::Local {
            return Ok((self.read_whole().await?, None));
        }
        let read = self.store.request(
            Latency::StoreRead,
            self.store.backend.read_tagged(&self.path),
        );
        let (bytes, etag) = read.await.map_err(|error| self.name_in(error))?;
        self.store.metrics.add(Count::BytesRead, bytes.len());
        Ok((bytes, etag))
    }

    /// At least the first `length` bytes, or all of a shorter object.
    pub async fn read_start(&self, length: u64) -> Result<Bytes> {
        match self.store.reach {
            Reach::Local => Ok(self
                .fetch(vec![Range {
                    start: 0,
                    end: length,
                }])
                .await?
                .pop()
                .unwrap_or_default()),
            _ => self.read_part(Part::Start(length)).await,
        }
    }

    /// Reads extents only to check them, a bounded amount at a time.
    pub async fn verify(&self, extents: Vec<Extent>) -> Result<()> {
        for extents in extents.chunk_by(|a, b| a.offset / CHUNK_BYTES == b.offset / CHUNK_BYTES) {
            let ranges: Vec<_> = extents.iter().map(Extent::range).collect();
            for (extent, bytes) in extents.iter().zip(self.read_ranges(&ranges).await?) {
                extent.verify(&bytes).map_err(|error| self.name_in(error))?;
            }
        }
        Ok(())
    }

    /// Reads ranges, near ones in one request. The caller checks the bytes.
    pub async fn read_ranges(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let Requests { spans, places } = self.plan(ranges);
        let answers = self.fetch(spans).await?;
        places
            .into_iter()
            .map(|(request, place)| self.cut(&answers[request], place))
            .collect()
    }

    /// Like [`Self::read_ranges`] for small ranges. If they are very many, it reads more bytes to save requests.
    pub async fn read_scattered(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let Requests { spans, places } = self.plan_scattered(ranges);
        let mut wanted = vec![Vec::new(); spans.len()];
        for (index, (request, place)) in places.into_iter().enumerate() {
            wanted[request].push((index, place));
        }
        let read = |(span, wanted): (Range<u64>, Vec<(usize, Range<usize>)>)| async move {
            let answer = self.read_span(span).await?;
            let wanted_bytes: usize = wanted.iter().map(|(_, place)| place.len()).sum();
            // A slice would keep all of the answer in memory.
            let keep = |place| match 2 * wanted_bytes < answer.len() {
                true => Bytes::copy_from_slice(&answer[place]),
                false => answer.slice(place),
            };
            Result::<Vec<_>>::Ok(
                wanted
                    .into_iter()
                    .map(|(index, place)| (index, keep(place)))
                    .collect(),
            )
        };
        let reads = stream::iter(spans.into_iter().zip(wanted)).map(read);
        let mut found = reads.buffered(PARALLEL_REQUESTS).try_concat().await?;
        found.sort_unstable_by_key(|(index, _)| *index);
        Ok(found.into_iter().map(|(_, bytes)| bytes).collect())
    }

    /// Writes a name that no other writer will pick. The object appears whole or not at all.
    pub async fn put(&self, bytes: Bytes) -> Result<()> {
        self.put_pieces(vec![bytes]).await
    }

    /// Like [`Self::put`], for bytes that are not in one buffer.
    pub async fn put_pieces(&self, pieces: Vec<Bytes>) -> Result<()> {
        let size = pieces.iter().map(Bytes::len).sum();
        if self.is_remote() && size > MAX_SINGLE_PUT_BYTES {
            let mut upload = self.upload();
            for piece in pieces {
                for chunk in piece.chunks(CHUNK_BYTES as usize) {
                    upload.write(piece.slice_ref(chunk)).await?;
                }
            }
            return upload.finish().await.map(drop);
        }
        self.write(size, self.store.backend.put(&self.path, pieces))
            .await
    }

    /// Fails as `CommitUnknown` if the object can be read, but may not last.
    pub async fn create(&self, bytes: Bytes) -> Result<Created> {
        let created = self
            .write(
                bytes.len(),
                self.store.backend.create(&self.path, bytes.clone()),
            )
            .await;
        // The only step after a local file has its name is the sync of its folder.
        let is_unsynced = || {
            self.store.reach == Reach::Local
                && local::read_whole(&self.path).is_ok_and(|stored| stored == bytes)
        };
        created.map_err(|error| match is_unsynced() {
            true => ErrorKind::CommitUnknown.error(format_args!(
                "its folder could not be synced, so a power cut may lose it: {error}"
            )),
            false => error,
        })
    }

    pub fn upload(&self) -> Upload {
        Upload::new(self.clone())
    }

    pub async fn delete(&self) -> Result<()> {
        let delete = self.store.backend.delete(vec![self.path.to_string()]);
        self.store
            .request(Latency::StoreDelete, delete)
            .await
            .map_err(|error| self.name_in(error))
    }

    /// Copies an object of `size` bytes: inside the store where it can, and through here otherwise.
    pub async fn copy_to(&self, target: &Object, size: u64) -> Result<()> {
        if let Some(bytes) = &self.held {
            return target.put(bytes.clone()).await;
        }
        if self.store.id == target.store.id && size <= MAX_SERVER_COPY_BYTES {
            match self
                .write(0, self.store.backend.copy(&self.path, &target.path))
                .await
            {
                Err(error) if error.kind() == ErrorKind::Unsupported => {}
                // A local copy is a hard link, which can't reach another file system.
                Err(error)
                    if self.store.reach == Reach::Local && error.kind() == ErrorKind::Storage => {}
                outcome => return outcome,
            }
        }
        let mut upload = target.upload();
        for start in (0..size).step_by(CHUNK_BYTES as usize) {
            upload
                .write(self.read_span(start..size.min(start + CHUNK_BYTES)).await?)
                .await?;
        }
        upload.finish().await.map(drop)
    }

    pub(super) async fn write<T>(&self, bytes: usize, call: BoxFuture<'_, Result<T>>) -> Result<T> {
        self.store.metrics.add(Count::BytesWritten, bytes);
        self.store
            .request(Latency::StoreWrite, call)
            .await
            .map_err(|error| self.name_in(error))
    }

    pub(super) fn plan_scattered(&self, ranges: &[Range<u64>]) -> Requests {
        match self.is_remote() {
            true => Requests::plan_scattered(ranges, MAX_REMOTE_GAP_BYTES),
            false => self.plan(ranges),
        }
    }

    fn plan(&self, ranges: &[Range<u64>]) -> Requests {
        Requests::plan(
            ranges,
            if self.is_remote() {
                MAX_REMOTE_GAP_BYTES
            } else {
                0
            },
        )
    }

    pub(super) fn cut(&self, answer: &Bytes, place: Range<usize>) -> Result<Bytes> {
        if place.end > answer.len() {
            return Err(self.name_in(Error::corrupt("the object is truncated")));
        }
        Ok(answer.slice(place))
    }

    pub async fn read_span(&self, span: Range<u64>) -> Result<Bytes> {
        let length = (span.end - span.start) as usize;
        self.cut(
            &self.fetch(vec![span]).await?.pop().unwrap_or_default(),
            0..length,
        )
    }

    /// Sends a request for each span. An answer is short where the object ends early.
    async fn fetch(&self, spans: Vec<Range<u64>>) -> Result<Vec<Bytes>> {
        if let Some(bytes) = &self.held {
            let within = |at: u64| at.min(bytes.len() as u64) as usize;
            let cut = |span: Range<u64>| {
                bytes.slice(within(span.start)..within(span.end.max(span.start)))
            };
            return Ok(spans.into_iter().map(cut).collect());
        }
        if self.store.reach != Reach::Local {
            let read = |span: Range<u64>| async move {
                if span.is_empty() {
                    Ok(Bytes::new())
                } else {
                    self.read_part(Part::Range(span)).await
                }
            };
            return stream::iter(spans)
                .map(read)
                .buffered(PARALLEL_REQUESTS)
                .try_collect()
                .boxed()
                .await;
        }
        let metrics = &self.store.metrics;
        metrics.add(Count::Requests, spans.len());
        let answers =
            if spans.iter().map(|span| span.end - span.start).sum::<u64>() <= MAX_INLINE_BYTES {
                local::read(&self.path, &spans)
            } else {
                let path = self.path.clone();
                blocking(move || local::read(&path, &spans)).await
            };
        let answers = answers.map_err(|error| self.name_in(error))?;
        metrics.add(Count::BytesRead, answers.iter().map(Bytes::len).sum());
        Ok(answers)
    }

    async fn read_part(&self, part: Part) -> Result<Bytes> {
        let read = self.store.request(
            Latency::StoreRead,
            self.store.backend.read(&self.path, part),
        );
        let bytes = read.await.map_err(|error| self.name_in(error))?;
        self.store.metrics.add(Count::BytesRead, bytes.len());
        Ok(bytes)
    }
}
