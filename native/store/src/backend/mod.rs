//! The one interface above object_store and OpenDAL. Paths count from the root of the bucket or server.

pub mod local;
mod object_store;
mod one_lake;
mod opendal;
mod watch;
mod web;

use std::collections::BTreeSet;
use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::Result;

pub use self::object_store::ObjectStore;
pub use self::opendal::OpenDal;
pub use one_lake::OneLake;
pub use watch::Watch;
pub use web::Web;

/// With S3's 10,000 parts, an object can reach 78 GiB.
pub(crate) const PART_BYTES: usize = 8 << 20;
pub(crate) const PARTS_IN_FLIGHT: usize = 2;

/// The most keys that S3 lists or deletes in one request.
pub const PAGE_KEYS: usize = 1000;

#[async_trait]
pub trait Backend: Send + Sync {
    async fn read(&self, path: &str, part: Part) -> Result<Bytes>;

    /// A whole object, and its ETag where the answer has one.
    async fn read_tagged(&self, path: &str) -> Result<(Bytes, Option<String>)> {
        Ok((self.read(path, Part::Whole).await?, None))
    }

    async fn size(&self, path: &str) -> Result<u64> {
        Ok(self.read(path, Part::Whole).await?.len() as u64)
    }

    async fn put(&self, path: &str, pieces: Vec<Bytes>) -> Result<()>;

    /// Fails as `Unsupported` where the service has no such request.
    async fn create(&self, path: &str, bytes: Bytes) -> Result<Created>;

    async fn start_upload(&self, path: &str) -> Result<Box<dyn Parts>>;

    /// The first `limit` objects under `prefix` in name order, at any depth, from the name `start` on.
    /// Stores differ in where a slash sorts: ADLS Gen2 has `a/b` before `a-b`, and the others after it.
    async fn list(&self, prefix: &str, start: &str, limit: usize) -> Result<Vec<Listed>>;

    /// The names of the folders directly under `prefix`, in any order.
    async fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        Ok(first_folders(self.list(prefix, "", usize::MAX).await?))
    }

    /// Whether the first names of a listing come from one request, and so from one moment.
    fn lists_in_order(&self) -> bool {
        false
    }

    /// An object that is missing is no error.
    async fn delete(&self, paths: Vec<String>) -> Result<()>;

    /// Fails as `Unsupported` where the bytes must pass through here.
    async fn copy(&self, from: &str, to: &str) -> Result<()>;
}

/// An object that is being written in parts, and appears when they are finished.
#[async_trait]
pub trait Parts: Send {
    async fn write(&mut self, bytes: Bytes) -> Result<()>;

    async fn finish(self: Box<Self>) -> Result<()>;

    async fn abort(self: Box<Self>);
}

#[derive(Clone)]
pub enum Part {
    Whole,
    /// At least this many bytes from the start, or all of a shorter object.
    Start(u64),
    /// Not empty. The answer may be short, or a corruption error, where the object ends early.
    Range(Range<u64>),
}

/// The outcome of a create-if-absent that got an answer.
pub enum Created {
    Yes {
        etag: Option<String>,
    },
    /// Proves nothing about who wrote it: a retry of a request that had landed gets this too.
    AlreadyExists,
}

#[derive(Clone, Debug)]
pub struct Listed {
    /// Relative to the folder that was listed.
    pub name: String,
    pub size: u64,
    /// Absent where the store has none that surely changes with the content.
    pub etag: Option<String>,
}

/// For a store that has no request to delete many objects.
async fn delete_each<Deleted>(paths: Vec<String>, delete: impl Fn(String) -> Deleted) -> Result<()>
where
    Deleted: Future<Output = Result<()>>,
{
    const PARALLEL_DELETES: usize = 16;
    stream::iter(paths)
        .map(Ok)
        .try_for_each_concurrent(PARALLEL_DELETES, delete)
        .await
}

/// The outermost folder of each name that has one, once.
fn first_folders(listing: Vec<Listed>) -> Vec<String> {
    let folders = listing
        .iter()
        .filter_map(|listed| Some(listed.name.split_once('/')?.0.to_owned()));
    Vec::from_iter(
        folders
            .filter(|name| !name.is_empty())
            .collect::<BTreeSet<_>>(),
    )
}

/// Lists a service that gives one folder at a time. `children` ends the name of a folder with a slash.
async fn walk<Children>(
    children: impl Fn(String) -> Children,
    prefix: &str,
    start: &str,
    limit: usize,
) -> Result<Vec<Listed>>
where
    Children: Future<Output = Result<Vec<Listed>>>,
{
    /// A link that leads in a circle must not be followed for ever.
    const MAX_DEPTH: usize = 8;
    let (mut found, mut waiting) = (
        Vec::new(),
        vec![Listed {
            name: String::new(),
            size: 0,
            etag: None,
        }],
    );
    while let Some(next) = waiting.pop().filter(|_| found.len() < limit) {
        if !next.name.is_empty() && !next.name.ends_with('/') {
            found.push(next);
        } else if next.name.matches('/').count() < MAX_DEPTH {
            let mut inside = children([prefix, &next.name].concat()).await?;
            inside
                .iter_mut()
                .for_each(|child| child.name.insert_str(0, &next.name));
            inside.retain(|child| child.name.as_str() >= start && child.name != next.name);
            inside.sort_unstable_by(|a, b| b.name.cmp(&a.name));
            waiting.append(&mut inside);
        }
    }
    Ok(found)
}
