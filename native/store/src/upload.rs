use std::mem;

use bytes::Bytes;
use object_store::{ObjectStoreExt, PutPayload, WriteMultipart};
use tarn_runtime::{Result, io_runtime};

use crate::{Extent, Object};

/// With S3's 10,000 parts, an object can reach 78 GiB.
const PART_BYTES: u64 = 8 << 20;
const PARTS_IN_FLIGHT: usize = 2;

/// Writes an object piece by piece in bounded memory. A small one takes a single PUT. The object
/// appears only at [`Self::finish`].
pub struct Upload {
    object: Object,
    size: u64,
    /// The pieces so far, until they outgrow one part.
    held: Vec<Bytes>,
    multipart: Option<WriteMultipart>,
}

impl Upload {
    /// The most that one holds, beside the piece that it is being given.
    pub const MEMORY_BYTES: usize = (PARTS_IN_FLIGHT + 1) * PART_BYTES as usize;

    pub(crate) fn new(object: Object) -> Self {
        Self { object, size: 0, held: Vec::new(), multipart: None }
    }

    pub async fn write(&mut self, bytes: Bytes) -> Result<Extent> {
        let extent = Extent::of(self.size, &bytes);
        self.size += extent.length;
        self.held.push(bytes);
        if self.multipart.is_none() && self.size > PART_BYTES {
            let started = self.object.store.objects.put_multipart(&self.object.location()?).await;
            self.multipart = Some(WriteMultipart::new_with_chunk_size(
                self.object.translated(started)?,
                PART_BYTES as usize,
            ));
        }
        if let Some(multipart) = &mut self.multipart {
            self.object.translated(multipart.wait_for_capacity(PARTS_IN_FLIGHT).await)?;
            self.held.drain(..).for_each(|piece| multipart.put(piece));
        }
        Ok(extent)
    }

    /// Returns the object's size.
    pub async fn finish(mut self) -> Result<u64> {
        self.object.count_write(self.size as usize);
        let outcome = match self.multipart.take() {
            Some(multipart) => {
                self.object.store.traffic().requests.add(1 + self.size.div_ceil(PART_BYTES) as usize);
                multipart.finish().await
            }
            None => {
                let payload = PutPayload::from_iter(mem::take(&mut self.held));
                self.object.store.objects.put(&self.object.location()?, payload).await
            }
        };
        self.object.translated(outcome).map(|_| self.size)
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        // S3 keeps, and bills, the parts of an upload that is neither finished nor aborted.
        if let (Some(multipart), Ok(runtime)) = (self.multipart.take(), io_runtime()) {
            runtime.spawn(multipart.abort());
        }
    }
}
