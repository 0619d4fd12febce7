//! Finds earlier versions by number, time or tag, while cleanup may be removing them.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::BoxStream;
use futures::{StreamExt, stream};
use tarn_runtime::{Error, ErrorKind, Result, unknown_name};

use super::{Log, Version, lost};
use crate::format::{ManifestName, Rule, Tag};

const PARALLEL_MANIFESTS: usize = 32;
const MAX_RESTARTS: usize = 8;

impl Log {
    /// Cleanup frees old names, and a stalled writer may fill one with a manifest that was never a version. Only a
    /// `lag` of zero rules that out. A commit may pass more, since it checks that the version is still kept.
    pub async fn numbered(&self, number: u64, lag: Duration) -> Result<Arc<Version>> {
        let version = Version::load(
            self.folder(),
            ManifestName::Numbered(number),
            self.head.known().as_ref(),
        )
        .await;
        let newest = self.head.within(lag).await;
        let (first, last) = newest.map(|newest| (newest.oldest_number(), newest.number()))?;
        // What is stored under a number behind the cutoff may be a stalled writer's.
        if number < first
            || version
                .as_ref()
                .is_err_and(|error| error.kind() == ErrorKind::ObjectMissing)
        {
            return Err(not_found(format_args!(
                "there is no version {number}; the table has {first} to {last}"
            )));
        }
        version
    }

    /// The version that was the newest at that time.
    pub async fn as_of(&self, newest: Arc<Version>, micros: u64) -> Result<Arc<Version>> {
        let found = self
            .read_history(newest, |newest| async move {
                self.last_until(&newest, micros).await
            })
            .await?;
        found.ensure_not_dropped()?;
        if found.manifest.committed_micros > micros {
            return Err(not_found(format_args!(
                "the oldest version, {}, is from after that time",
                found.number()
            )));
        }
        Ok(found)
    }

    /// The last version that was committed by that time, or else the oldest.
    pub async fn last_until(&self, newest: &Arc<Version>, micros: u64) -> Result<Arc<Version>> {
        let (mut found, mut numbers) = (newest.clone(), newest.oldest_number()..newest.number());
        if newest.manifest.committed_micros <= micros {
            return Ok(found);
        }
        while !numbers.is_empty() {
            let middle = numbers.start.midpoint(numbers.end);
            let version =
                Version::load(self.folder(), ManifestName::Numbered(middle), Some(newest)).await?;
            let is_early = version.manifest.committed_micros <= micros;
            numbers = if is_early {
                middle + 1..numbers.end
            } else {
                numbers.start..middle
            };
            if is_early || found.manifest.committed_micros > micros {
                found = version;
            }
        }
        Ok(found)
    }

    /// Reads the versions that `newest` keeps. If another cleanup takes some away meanwhile it starts again, even
    /// where none was missing: a stalled writer may have put a stray in its place.
    pub async fn read_history<T, Read>(
        &self,
        newest: Arc<Version>,
        read: impl Fn(Arc<Version>) -> Read,
    ) -> Result<T>
    where
        Read: Future<Output = Result<T>>,
    {
        let read = &read;
        self.read_kept(newest, |newest| async move {
            let (oldest, value) = (newest.oldest_number(), read(newest).await?);
            if self.head.last_manifest().await?.oldest_number() > oldest
                && Rule::OldManifestsAreConfirmed.holds()
            {
                return Err(ErrorKind::ObjectMissing.error("a version was cleaned up"));
            }
            Ok(value)
        })
        .await
    }

    /// Reads files that `newest` keeps, and starts again if a cleanup takes some away.
    pub async fn read_kept<T, Read>(
        &self,
        mut newest: Arc<Version>,
        read: impl Fn(Arc<Version>) -> Read,
    ) -> Result<T>
    where
        Read: Future<Output = Result<T>>,
    {
        for _ in 0..MAX_RESTARTS {
            match read(newest.clone()).await {
                Err(error) if error.kind() == ErrorKind::ObjectMissing => {
                    let cutoff = newest.manifest.cutoff;
                    newest = self.head.last_manifest().await?;
                    if newest.manifest.cutoff == cutoff {
                        return Err(lost(error));
                    }
                }
                outcome => return outcome,
            }
        }
        Err(ErrorKind::Conflict.error("other cleanups kept removing versions"))
    }

    pub async fn tagged(&self, newest: &Arc<Version>, name: &str) -> Result<Arc<Version>> {
        let tags = &newest.manifest.tags;
        let tag = &tags[position_of_tag(tags, name)?];
        Version::load(self.folder(), ManifestName::Tag(tag.manifest), Some(newest)).await
    }

    /// Last number first.
    pub fn load_versions<'a>(
        &'a self,
        numbers: impl DoubleEndedIterator<Item = u64> + Send + 'a,
        like: &'a Arc<Version>,
    ) -> BoxStream<'a, Result<Arc<Version>>> {
        let load =
            move |number| Version::load(self.folder(), ManifestName::Numbered(number), Some(like));
        stream::iter(numbers.rev())
            .map(load)
            .buffered(PARALLEL_MANIFESTS)
            .boxed()
    }
}

pub fn position_of_tag(tags: &[Tag], name: &str) -> Result<usize> {
    let names = || tags.iter().map(|tag| tag.name.as_str());
    names()
        .position(|known| known == name)
        .ok_or_else(|| ErrorKind::VersionNotFound.error(unknown_name("tag", name, names())))
}

fn not_found(message: impl std::fmt::Display) -> Error {
    ErrorKind::VersionNotFound.error(message)
}
