use std::mem;

use bytes::Bytes;
use tarn_runtime::{Count, ErrorKind, Result, io_runtime};

use super::Object;
use crate::backend::{PART_BYTES, PARTS_IN_FLIGHT, Parts};
use crate::extent::Extent;

/// Writes an object piece by piece in bounded memory. A small one takes a single PUT. The object
/// appears only at [`Self::finish`].
pub struct Upload {
    object: Object,
    size: usize,
    /// The pieces so far, until they outgrow one part.
    held: Vec<Bytes>,
    parts: Option<Box<dyn Parts>>,
}

impl Upload {
    /// The most that one holds, beside the piece that it is being given.
    pub const MEMORY_BYTES: usize = (PARTS_IN_FLIGHT + 1) * PART_BYTES;

    pub(super) fn new(object: Object) -> Self {
        Self {
            object,
            size: 0,
            held: Vec::new(),
            parts: None,
        }
    }

    pub async fn write(&mut self, bytes: Bytes) -> Result<Extent> {
        let (object, extent) = (&self.object, Extent::of(self.size as u64, &bytes));
        self.size += bytes.len();
        self.held.push(bytes);
        if self.parts.is_none() && self.size > PART_BYTES {
            self.parts = Some(
                object
                    .write(0, object.store.backend.start_upload(&object.path))
                    .await?,
            );
        }
        if let Some(parts) = &mut self.parts {
            for piece in mem::take(&mut self.held) {
                object
                    .store
                    .uncounted(parts.write(piece))
                    .await
                    .map_err(|error| object.name_in(error))?;
            }
        }
        Ok(extent)
    }

    /// Gives the bytes and stores nothing, unless they have outgrown one part.
    pub fn into_bytes(self) -> Option<Bytes> {
        self.parts.is_none().then(|| self.held.concat().into())
    }

    /// Returns the object's size.
    pub async fn finish(mut self) -> Result<u64> {
        let Object { store, path, .. } = &self.object;
        let finish = match self.parts.take() {
            Some(parts) => {
                store
                    .metrics
                    .add(Count::Requests, self.size.div_ceil(PART_BYTES));
                parts.finish()
            }
            None => store.backend.put(path, mem::take(&mut self.held)),
        };
        let size = self.size as u64;
        match self.object.write(self.size, finish).await {
            // If the answer to the last request was lost, its retry finds the upload gone and the object there.
            Err(error) if error.kind() == ErrorKind::ObjectMissing && self.object.is_remote() => {
                self.object
                    .size()
                    .await?
                    .filter(|stored| *stored == size)
                    .ok_or(error)
            }
            outcome => outcome.map(|()| size),
        }
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        // S3 keeps, and bills, the parts of an upload that is neither finished nor aborted.
        if let (Some(parts), Ok(runtime)) = (self.parts.take(), io_runtime()) {
            runtime.spawn(parts.abort());
        }
    }
}
