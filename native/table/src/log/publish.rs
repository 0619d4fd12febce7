//! Creates one manifest, and finds out whether that worked. An error from the store says little:
//!
//! ```text
//! The PUT lands and its reply is lost. The client retries, and hears "already exists".
//! The PUT times out. We look, and the manifest is absent. It lands a second later.
//! ```
//!
//! So after any error we read the name back, and while it is absent we only ever send the same bytes again.
//! Even finding our bytes there is no proof, because cleanup frees the names of old versions:
//!
//! ```text
//! we       see version 7, and stall                              create 8, which nobody will read
//! others                  commit 8 to 20, and clean up 1 to 15
//! ```
//!
//! So we then look at the newest manifest. If its cutoff has passed our version, the outcome is unknown.

use std::ops::BitOr;
use std::sync::Arc;
use std::time::Duration;

use tarn_runtime::{Count, Error, ErrorKind, Instant, Latency, Result, sleep};
use tarn_store::Created;

use super::{Log, Version, digest};
use crate::data::{NewFiles, fragment_list, tail};
use crate::format::{Feature, Manifest, ManifestName, Rule};

/// The operation that makes a table from another's files.
pub const COPY: &str = "copy";
pub const EDIT: &str = "edit";
pub const COMPACTION: &str = "compaction";
pub const INDEX_BUILD: &str = "index build";
/// These run between edits all the time, and add no fragment after the tail's. Any other stores the tail first.
const KEEP_THE_TAIL: [&str; 3] = [EDIT, COMPACTION, INDEX_BUILD];
const MAX_SENDS: u32 = 4;
/// After this long, a store that can't even be read is not asked again.
const PATIENCE: Duration = Duration::from_secs(10);

pub enum Outcome {
    Won(Arc<Version>),
    /// Another writer surely has the number. This is the last manifest since.
    Lost(Arc<Version>),
}

/// `new_files` are those that the manifest is the first to name. `base` is the version that it follows.
pub async fn publish(
    log: &Log,
    new_files: &NewFiles,
    mut manifest: Manifest,
    base: Option<&Version>,
) -> Result<Outcome> {
    let lists = log.new_files();
    let send_with_lists = async {
        let used = manifest
            .content
            .fragments
            .iter()
            .map(|fragment| fragment.features);
        manifest.features = used.fold(manifest.features, BitOr::bitor);
        if !KEEP_THE_TAIL.contains(&manifest.operation.as_str())
            && manifest.uses(Feature::SmallWrites)
        {
            tail::store(log.folder(), &mut manifest.content).await?;
        }
        let unlisted = manifest.content.clone();
        fragment_list::move_into_lists(&lists, &mut manifest.content).await?;
        digest::add_to(
            &mut manifest,
            base.map(|base| &base.manifest),
            unlisted,
            lists.begun_micros(),
        );
        let name = ManifestName::Numbered(manifest.version);
        let version = Arc::new(Version::new(manifest, name, base)?);
        new_files.set_may_be_committed(true);
        lists.set_may_be_committed(true);
        let outcome = send(log, version).await?;
        if matches!(outcome, Outcome::Lost(_)) {
            new_files.set_may_be_committed(false);
            lists.discard_all().await;
        }
        Ok(outcome)
    };
    lists.guard(send_with_lists).await
}

async fn send(log: &Log, version: Arc<Version>) -> Result<Outcome> {
    let _timer = log.store.resources.metrics.time(Latency::Commit);
    let created = match log.ensure_can_commit().await {
        Ok(()) => create(log, &version).await?,
        // A copy is all that such a store ever takes, so nothing can be lost but another copy to the same place.
        Err(error)
            if error.kind() == ErrorKind::Unsupported && version.manifest.operation == COPY =>
        {
            let object = version.name.object(log.folder());
            object
                .put(version.encode())
                .await
                .map_err(|error| unknown(&version, error))?;
            Created::Yes { etag: None }
        }
        Err(error) => return Err(error),
    };
    let newest = match &created {
        Created::Yes { etag } => {
            log.head
                .after_creating((version.clone(), etag.clone()))
                .await
        }
        Created::AlreadyExists => log.head.last_manifest().await,
    };
    let newest = newest.map_err(|error| unknown(&version, error))?;
    // A loss proves as little then: ours may have come first, and been cleaned up.
    if newest.oldest_number() > version.number() && Rule::HeadHasTheLastWord.holds() {
        return Err(unknown(
            &version,
            "a cleanup or a drop has passed that version",
        ));
    }
    if matches!(created, Created::AlreadyExists) {
        log.store.resources.metrics.add(Count::CommitLosses, 1);
        return Ok(Outcome::Lost(newest));
    }
    tracing::debug!(
        "{}: committed version {} ({})",
        log.folder().uri(),
        version.number(),
        version.manifest.operation
    );
    Ok(Outcome::Won(version))
}

/// `AlreadyExists` only if the name holds other bytes.
async fn create(log: &Log, version: &Version) -> Result<Created> {
    let bytes = version.encode();
    let object = version.name.object(log.folder());
    let mut cause = Error::internal("no attempt was made");
    let began = Instant::now();
    for sends in 1..=MAX_SENDS {
        let (was_refused, failure) = match object.create(bytes.clone()).await {
            Ok(Created::AlreadyExists) => (false, ErrorKind::Storage.error("the manifest exists")),
            Ok(created) => return Ok(created),
            // The manifest can be read back, but that would not show that it is durable.
            Err(error) if error.kind() == ErrorKind::CommitUnknown => {
                return Err(unknown(version, error));
            }
            // Only a network can hold a request back and deliver it later.
            Err(error) => (
                error.kind() != ErrorKind::Storage || !object.is_remote(),
                error,
            ),
        };
        cause = failure;
        match object.read_whole().await {
            Ok(stored) if stored == bytes => return Ok(Created::Yes { etag: None }),
            Ok(_) => return Ok(Created::AlreadyExists),
            Err(error) if error.kind() == ErrorKind::ObjectMissing && was_refused && sends == 1 => {
                return Err(unless_cleaned_up(log, version, cause).await);
            }
            // The store's client has waited out its own deadline, and each further request would stall as long.
            Err(error)
                if error.kind() != ErrorKind::ObjectMissing && began.elapsed() > PATIENCE =>
            {
                break;
            }
            Err(_) => sleep(Duration::from_millis(10 << sends)).await,
        }
    }
    Err(unknown(version, cause))
}

/// A manifest that is absent after an error may have been stored, built upon and cleaned up since.
async fn unless_cleaned_up(log: &Log, version: &Version, refusal: Error) -> Error {
    match log.head.last_manifest().await {
        _ if !Rule::AbsenceIsConfirmed.holds() => refusal,
        Ok(newest) if newest.oldest_number() <= version.number() => refusal,
        Err(error) if error.kind() == ErrorKind::TableNotFound => refusal,
        _ => unknown(version, refusal),
    }
}

fn unknown(version: &Version, cause: impl std::fmt::Display) -> Error {
    ErrorKind::CommitUnknown.error(format_args!(
        "version {} may or may not have been committed; look at the table before trying again: {cause}",
        version.number()
    ))
}
