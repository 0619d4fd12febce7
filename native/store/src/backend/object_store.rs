use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{
    Attribute, GetOptions, ObjectMeta, ObjectStoreExt, PutMode, PutPayload, WriteMultipart,
};
use tarn_runtime::{Error, ErrorKind, Result};

use super::{
    Backend, Created, Listed, OneLake, PAGE_KEYS, Part, Parts, delete_each, first_folders, local,
};
use super::{PART_BYTES, PARTS_IN_FLIGHT};
use crate::network::explain;

pub struct ObjectStore {
    objects: Arc<dyn object_store::ObjectStore>,
    /// Present where a listing comes in name order and can be cut short.
    ordered: Option<Arc<dyn PaginatedListStore>>,
    /// How many entries of a page may be directories, which count towards its size and are then left out.
    directories_in_page: usize,
    copies: bool,
    one_lake: Option<OneLake>,
}

impl ObjectStore {
    pub fn unordered(objects: Arc<dyn object_store::ObjectStore>) -> Self {
        Self {
            objects,
            ordered: None,
            directories_in_page: 0,
            copies: true,
            one_lake: None,
        }
    }

    pub fn ordered(client: impl object_store::ObjectStore + PaginatedListStore) -> Self {
        let client = Arc::new(client);
        Self {
            ordered: Some(client.clone()),
            ..Self::unordered(client)
        }
    }

    pub fn on_azure(self, one_lake: Option<OneLake>) -> Self {
        Self {
            // ADLS Gen2 lists the directories of the newest manifest before it, and it must be in the first page.
            directories_in_page: 15,
            // Azure may finish a copy after it has answered, and the client does not wait for that.
            copies: false,
            one_lake,
            ..self
        }
    }

    /// Folders end in a slash.
    pub(super) async fn children(&self, prefix: &str) -> Result<Vec<Listed>> {
        let found = self
            .objects
            .list_with_delimiter(Some(&location(prefix)?))
            .await
            .map_err(translate)?;
        let folder = |path: &Path| {
            Some(Listed {
                name: format!("{}/", path.as_ref().strip_prefix(prefix)?),
                size: 0,
                etag: None,
            })
        };
        let folders = found.common_prefixes.iter().filter_map(folder);
        Ok(found
            .objects
            .into_iter()
            .map(|meta| listed(prefix, meta))
            .chain(folders)
            .collect())
    }
}

#[async_trait]
impl Backend for ObjectStore {
    async fn read(&self, path: &str, part: Part) -> Result<Bytes> {
        let path = &location(path)?;
        match part {
            Part::Whole => async { self.objects.get(path).await?.bytes().await }.await,
            Part::Start(length) => self.objects.get_range(path, 0..length).await,
            Part::Range(range) => self.objects.get_range(path, range).await,
        }
        .map_err(translate)
    }

    async fn read_tagged(&self, path: &str) -> Result<(Bytes, Option<String>)> {
        let answer = self
            .objects
            .get(&location(path)?)
            .await
            .map_err(translate)?;
        let etag = answer.meta.e_tag.as_ref().map(unquoted);
        Ok((answer.bytes().await.map_err(translate)?, etag))
    }

    async fn size(&self, path: &str) -> Result<u64> {
        let head = GetOptions::new().with_head(true);
        let found = self
            .objects
            .get_opts(&location(path)?, head)
            .await
            .map_err(translate)?;
        // ADLS Gen2 answers for a directory as for an empty object, with this mark.
        if found
            .attributes
            .get(&Attribute::Metadata("hdi_isfolder".into()))
            .is_some()
        {
            return Err(ErrorKind::ObjectMissing.error("it is a folder"));
        }
        Ok(found.meta.size)
    }

    async fn put(&self, path: &str, pieces: Vec<Bytes>) -> Result<()> {
        self.objects
            .put(&location(path)?, PutPayload::from_iter(pieces))
            .await
            .map(drop)
            .map_err(translate)
    }

    async fn create(&self, path: &str, bytes: Bytes) -> Result<Created> {
        use object_store::Error::{AlreadyExists, Precondition};
        match self.objects.put_opts(&location(path)?, bytes.into(), PutMode::Create.into()).await {
            Err(AlreadyExists { .. } | Precondition { .. }) => Ok(Created::AlreadyExists),
            Err(error) if local::lacks_hard_links(&error) => Err(ErrorKind::Unsupported.error(format_args!(
                "a commit needs hard links; keep the table on a file system that has them: {error}"
            ))),
            outcome => Ok(Created::Yes { etag: outcome.map_err(translate)?.e_tag.map(unquoted) }),
        }
    }

    async fn start_upload(&self, path: &str) -> Result<Box<dyn Parts>> {
        let started = self
            .objects
            .put_multipart(&location(path)?)
            .await
            .map_err(translate)?;
        Ok(Box::new(WriteMultipart::new_with_chunk_size(
            started, PART_BYTES,
        )))
    }

    async fn list(&self, prefix: &str, start: &str, limit: usize) -> Result<Vec<Listed>> {
        let is_wanted = |listed: &Listed| listed.name.as_str() >= start;
        let Some(ordered) = &self.ordered else {
            let all = self
                .objects
                .list(Some(&location(prefix)?))
                .map_ok(|meta| listed(prefix, meta));
            let mut all: Vec<Listed> = all.try_collect().await.map_err(translate)?;
            all.sort_unstable_by(|a, b| a.name.cmp(&b.name));
            return Ok(all.into_iter().filter(is_wanted).take(limit).collect());
        };
        let (mut found, mut page_token) = (Vec::new(), None);
        // OneLake has answered a listing that has an offset with no objects at all.
        let mut offset =
            (!start.is_empty() && self.one_lake.is_none()).then(|| [prefix, start].concat());
        loop {
            let max_keys =
                Some(PAGE_KEYS.min((limit - found.len()).saturating_add(self.directories_in_page)));
            let options = PaginatedListOptions {
                offset: offset.take(),
                max_keys,
                page_token,
                ..Default::default()
            };
            let page = ordered
                .list_paginated(Some(prefix), options)
                .await
                .map_err(translate)?;
            // Azurite ignores the offset.
            found.extend(
                page.result
                    .objects
                    .into_iter()
                    .map(|meta| listed(prefix, meta))
                    .filter(is_wanted),
            );
            page_token = page.page_token;
            if page_token.is_none() || found.len() >= limit {
                found.truncate(limit);
                return Ok(found);
            }
        }
    }

    async fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        self.children(prefix).await.map(first_folders)
    }

    fn lists_in_order(&self) -> bool {
        self.ordered.is_some()
    }

    async fn delete(&self, paths: Vec<String>) -> Result<()> {
        if let Some(one_lake) = &self.one_lake {
            return delete_each(paths, |path| one_lake.delete(path)).await;
        }
        let paths = paths
            .iter()
            .map(|path| location(path))
            .collect::<Result<Vec<_>>>()?;
        let mut outcomes = self
            .objects
            .delete_stream(stream::iter(paths).map(Ok).boxed());
        while let Some(outcome) = outcomes.next().await {
            match outcome.map_err(translate) {
                Err(error) if error.kind() != ErrorKind::ObjectMissing => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    async fn copy(&self, from: &str, to: &str) -> Result<()> {
        if !self.copies {
            return Err(ErrorKind::Unsupported.error("the store does not copy"));
        }
        self.objects
            .copy(&location(from)?, &location(to)?)
            .await
            .map_err(translate)
    }
}

#[async_trait]
impl Parts for WriteMultipart {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        self.wait_for_capacity(PARTS_IN_FLIGHT)
            .await
            .map(|()| self.put(bytes))
            .map_err(translate)
    }

    async fn finish(self: Box<Self>) -> Result<()> {
        WriteMultipart::finish(*self)
            .await
            .map(drop)
            .map_err(translate)
    }

    async fn abort(self: Box<Self>) {
        let _ = WriteMultipart::abort(*self).await;
    }
}

fn location(path: &str) -> Result<Path> {
    Path::parse(path).map_err(Error::invalid)
}

fn listed(prefix: &str, meta: ObjectMeta) -> Listed {
    let name = meta
        .location
        .as_ref()
        .strip_prefix(prefix)
        .unwrap_or_default()
        .to_owned();
    Listed {
        name,
        size: meta.size,
        etag: meta.e_tag.map(unquoted),
    }
}

/// Azure quotes an ETag in a header, and not in a listing.
pub(super) fn unquoted(etag: impl AsRef<str>) -> String {
    etag.as_ref().trim_matches('"').to_owned()
}

pub(super) fn translate(error: object_store::Error) -> Error {
    use object_store::Error::*;
    let kind = match error {
        NotFound { .. } => ErrorKind::ObjectMissing,
        PermissionDenied { .. } | Unauthenticated { .. } => ErrorKind::AccessDenied,
        NotImplemented { .. } | NotSupported { .. } => ErrorKind::Unsupported,
        _ => ErrorKind::Storage,
    };
    explain(kind, &error, error.to_string())
}
