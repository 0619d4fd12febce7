//! A table that a web server shows. Finding its newest version takes a listing, which is WebDAV's if the server
//! has that, and otherwise the links on a folder's index page.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use bytes::Bytes;
use object_store::client::{HttpClient, HttpRequest, HttpRequestBody};
use tarn_runtime::{Error, ErrorKind, Result};
use url::Url;

use super::{Backend, Created, Listed, ObjectStore, Part, Parts, first_folders, walk};
use crate::network::explain;

pub struct Web {
    files: ObjectStore,
    root: Url,
    client: HttpClient,
    has_index_pages: AtomicBool,
}

impl Web {
    pub fn new(files: ObjectStore, root: Url, client: HttpClient) -> Self {
        Self {
            files,
            root,
            client,
            has_index_pages: false.into(),
        }
    }

    async fn children(&self, folder: String) -> Result<Vec<Listed>> {
        if self.has_index_pages.load(Relaxed) {
            return Ok(self.index_page(&folder).await?.unwrap_or_default());
        }
        let refusal = match self.files.children(&folder).await {
            Err(refusal) => refusal,
            listing => return listing,
        };
        let listing = self
            .index_page(&folder)
            .await?
            .ok_or_else(|| match refusal.kind() {
                ErrorKind::AccessDenied => refusal,
                _ => ErrorKind::ObjectMissing.error(
                    "there is no table here, or the server has neither WebDAV nor index pages",
                ),
            })?;
        self.has_index_pages.store(true, Relaxed);
        Ok(listing)
    }

    /// `None` if there is no such page.
    async fn index_page(&self, folder: &str) -> Result<Option<Vec<Listed>>> {
        let failed = |error: object_store::client::HttpError| {
            explain(ErrorKind::Storage, &error, error.to_string())
        };
        let (mut page, mut request) = (
            self.root.clone(),
            HttpRequest::new(HttpRequestBody::empty()),
        );
        page.set_path(&folder.replace('%', "%25"));
        *request.uri_mut() = page.as_str().parse().map_err(Error::invalid)?;
        let answer = self.client.execute(request).await.map_err(failed)?;
        match answer.status() {
            status if status.is_success() => {}
            http::StatusCode::NOT_FOUND => return Ok(None),
            status => {
                return Err(ErrorKind::Storage
                    .error(format_args!("the server answers {status} for a folder")));
            }
        }
        Ok(Some(links(
            &page,
            &String::from_utf8_lossy(&answer.into_body().bytes().await.map_err(failed)?),
        )))
    }
}

/// Those to a page's own children.
fn links(page: &Url, html: &str) -> Vec<Listed> {
    let child = |rest: &str| {
        let target = page.join(rest.split('"').next()?).ok()?;
        let name = target.as_str().strip_prefix(page.as_str())?;
        (!name.trim_end_matches('/').contains(['/', '?', '#'])).then(|| name.to_owned())
    };
    let names: std::collections::BTreeSet<String> =
        html.split("href=\"").skip(1).filter_map(child).collect();
    names
        .into_iter()
        .map(|name| Listed {
            name,
            size: 0,
            etag: None,
        })
        .collect()
}

fn read_only<T>() -> Result<T> {
    Err(ErrorKind::Unsupported.error("a table at an http(s) URI is read-only"))
}

#[async_trait]
impl Backend for Web {
    async fn read(&self, path: &str, part: Part) -> Result<Bytes> {
        self.files.read(path, part).await
    }

    async fn list(&self, prefix: &str, start: &str, limit: usize) -> Result<Vec<Listed>> {
        let listing = walk(|folder| self.children(folder), prefix, start, limit).await?;
        // A file server makes its ETags of the time and the size.
        Ok(listing
            .into_iter()
            .map(|listed| Listed {
                etag: None,
                ..listed
            })
            .collect())
    }

    async fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        self.children(prefix.to_owned()).await.map(first_folders)
    }

    async fn size(&self, path: &str) -> Result<u64> {
        self.files.size(path).await
    }

    async fn put(&self, _: &str, _: Vec<Bytes>) -> Result<()> {
        read_only()
    }

    async fn create(&self, _: &str, _: Bytes) -> Result<Created> {
        read_only()
    }

    async fn start_upload(&self, _: &str) -> Result<Box<dyn Parts>> {
        read_only()
    }

    async fn delete(&self, _: Vec<String>) -> Result<()> {
        read_only()
    }

    async fn copy(&self, _: &str, _: &str) -> Result<()> {
        read_only()
    }
}
