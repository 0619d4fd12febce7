use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::client::HttpClient;
use opendal::layers::RetryLayer;
use opendal::options::{ListOptions, WriteOptions};
use opendal::{Buffer, Entry, Executor, HttpTransporter, OperationContext, Operator, Writer};
use tarn_runtime::{Error, ErrorKind, Result};

use super::object_store::unquoted;
use super::{Backend, Created, Listed, PAGE_KEYS, Part, Parts, delete_each, first_folders, walk};
use super::{PART_BYTES, PARTS_IN_FLIGHT};
use crate::network::{FEW_RETRIES, FIRST_WAIT, Transport, explain};

pub struct OpenDal {
    operator: Operator,
    /// Whether it lists all depths at once and in name order, as the clones of S3 do.
    is_flat: bool,
    deletes_in_batches: bool,
}

impl OpenDal {
    /// The operator sends its HTTP requests through `client`, which retries them. Its own few retries are for
    /// what does not pass there, such as the commands of Redis.
    pub fn new(operator: opendal::Result<Operator>, client: HttpClient) -> Result<Self> {
        let retry = RetryLayer::new()
            .with_jitter()
            .with_min_delay(FIRST_WAIT)
            .with_max_times(FEW_RETRIES);
        let context =
            OperationContext::from_parts(HttpTransporter::new(Transport(client)), Executor::new());
        let operator = operator.map_err(|error| Error::invalid(translate(error)))?;
        Ok(Self {
            operator: operator.with_context(context).layer(retry),
            is_flat: false,
            deletes_in_batches: true,
        })
    }

    pub fn flat(self) -> Self {
        Self {
            is_flat: self.operator.info().capability().list_with_recursive,
            ..self
        }
    }

    pub fn without_batch_delete(self) -> Self {
        Self {
            deletes_in_batches: false,
            ..self
        }
    }

    /// Folders end in a slash.
    async fn children(&self, folder: String) -> Result<Vec<Listed>> {
        self.entries(&folder, ListOptions::default(), "", usize::MAX)
            .await
    }

    async fn entries(
        &self,
        prefix: &str,
        options: ListOptions,
        start: &str,
        limit: usize,
    ) -> Result<Vec<Listed>> {
        let is_recursive = options.recursive;
        let listed = |entry: Entry| {
            let name = entry
                .path()
                .strip_prefix(prefix)
                .unwrap_or_default()
                .to_owned();
            let is_wanted = name.as_str() >= start && !(is_recursive && entry.metadata().is_dir());
            // A file server makes its ETags of the time and the size.
            let etag = entry
                .metadata()
                .etag()
                .filter(|_| self.is_flat)
                .map(unquoted);
            std::future::ready(Ok(is_wanted.then(|| Listed {
                name,
                size: entry.metadata().content_length(),
                etag,
            })))
        };
        let entries = self
            .operator
            .lister_options(prefix, options)
            .await
            .map_err(translate)?;
        entries
            .try_filter_map(listed)
            .take(limit)
            .try_collect()
            .await
            .map_err(translate)
    }
}

#[async_trait]
impl Backend for OpenDal {
    async fn read(&self, path: &str, part: Part) -> Result<Bytes> {
        // OpenDAL takes a short answer for an error, so the start of an object of unknown size is all of it.
        let read = match part {
            Part::Whole | Part::Start(_) => self.operator.read(path).await,
            Part::Range(range) => self.operator.read_with(path).range(range).await,
        };
        read.map(|buffer| buffer.to_bytes()).map_err(translate)
    }

    async fn read_tagged(&self, path: &str) -> Result<(Bytes, Option<String>)> {
        let reader = self.operator.reader(path).await.map_err(translate)?;
        let bytes = reader.read(..).await.map_err(translate)?.to_bytes();
        let etag = reader.metadata().and_then(|metadata| metadata.etag());
        Ok((bytes, etag.filter(|_| self.is_flat).map(unquoted)))
    }

    async fn size(&self, path: &str) -> Result<u64> {
        let metadata = self.operator.stat(path).await.map_err(translate)?;
        if metadata.is_dir() {
            Err(ErrorKind::ObjectMissing.error("it is a folder"))
        } else {
            Ok(metadata.content_length())
        }
    }

    async fn put(&self, path: &str, pieces: Vec<Bytes>) -> Result<()> {
        self.operator
            .write(path, pieces)
            .await
            .map(drop)
            .map_err(translate)
    }

    async fn create(&self, path: &str, bytes: Bytes) -> Result<Created> {
        use opendal::ErrorKind::{AlreadyExists, ConditionNotMatch, Conflict};
        let options = WriteOptions {
            if_not_exists: true,
            ..Default::default()
        };
        match self.operator.write_options(path, bytes, options).await {
            Err(error) if matches!(error.kind(), AlreadyExists | ConditionNotMatch | Conflict) => {
                Ok(Created::AlreadyExists)
            }
            outcome => Ok(Created::Yes {
                etag: outcome.map_err(translate)?.etag().map(unquoted),
            }),
        }
    }

    async fn start_upload(&self, path: &str) -> Result<Box<dyn Parts>> {
        if !self.operator.info().capability().write_can_multi {
            return Ok(Box::new(AllAtOnce {
                operator: self.operator.clone(),
                path: path.to_owned(),
                pieces: Vec::new(),
            }));
        }
        let options = WriteOptions {
            chunk: Some(PART_BYTES),
            concurrent: PARTS_IN_FLIGHT,
            ..Default::default()
        };
        Ok(Box::new(
            self.operator
                .writer_options(path, options)
                .await
                .map_err(translate)?,
        ))
    }

    async fn list(&self, prefix: &str, start: &str, limit: usize) -> Result<Vec<Listed>> {
        if !self.is_flat {
            return walk(|folder| self.children(folder), prefix, start, limit).await;
        }
        let can = self.operator.info().capability();
        let options = ListOptions {
            recursive: true,
            limit: can.list_with_limit.then_some(limit.min(PAGE_KEYS)),
            start_after: (can.list_with_start_after && !start.is_empty())
                .then(|| [prefix, start].concat()),
            ..Default::default()
        };
        self.entries(prefix, options, start, limit).await
    }

    async fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        self.children(prefix.to_owned()).await.map(first_folders)
    }

    fn lists_in_order(&self) -> bool {
        self.is_flat
    }

    async fn delete(&self, paths: Vec<String>) -> Result<()> {
        if self.deletes_in_batches {
            return self.operator.delete_iter(paths).await.map_err(translate);
        }
        delete_each(paths, |path| async move {
            self.operator.delete(&path).await.map_err(translate)
        })
        .await
    }

    async fn copy(&self, from: &str, to: &str) -> Result<()> {
        self.operator
            .copy(from, to)
            .await
            .map(drop)
            .map_err(translate)
    }
}

#[async_trait]
impl Parts for Writer {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        Writer::write(self, bytes).await.map_err(translate)
    }

    async fn finish(mut self: Box<Self>) -> Result<()> {
        let outcome = self.close().await.map(drop).map_err(translate);
        if outcome.is_err() {
            Parts::abort(self).await;
        }
        outcome
    }

    async fn abort(mut self: Box<Self>) {
        let _ = Writer::abort(&mut self).await;
    }
}

/// For a service that takes an object in one request.
struct AllAtOnce {
    operator: Operator,
    path: String,
    pieces: Vec<Bytes>,
}

#[async_trait]
impl Parts for AllAtOnce {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        self.pieces.push(bytes);
        Ok(())
    }

    async fn finish(self: Box<Self>) -> Result<()> {
        self.operator
            .write(&self.path, Buffer::from(self.pieces))
            .await
            .map(drop)
            .map_err(translate)
    }

    async fn abort(self: Box<Self>) {}
}

fn translate(error: opendal::Error) -> Error {
    use opendal::ErrorKind::*;
    let kind = match error.kind() {
        NotFound => ErrorKind::ObjectMissing,
        PermissionDenied => ErrorKind::AccessDenied,
        Unsupported => ErrorKind::Unsupported,
        ConfigInvalid => ErrorKind::InvalidInput,
        RangeNotSatisfied => ErrorKind::Corrupt,
        _ if error.message() == "reader got too little data" => ErrorKind::Corrupt,
        _ => ErrorKind::Storage,
    };
    // Its own text has the URL, which can hold a token.
    explain(
        kind,
        &error,
        format!("{}: {}", error.kind(), error.message()),
    )
}
