//! A commit is the create-if-absent of the next manifest. An error from the store says little:
//!
//! ```text
//! PUT lands, the reply is lost; the client retries, and hears "already exists"
//! PUT times out; we look, and it is absent; it lands a second later
//! ```
//!
//! So after any error we read the name back, and while it is absent we only ever send the same bytes.
//! Nor does having the name prove enough, since cleanup frees old names:
//!
//! ```text
//! we       see version 7, and stall                              create 8, which nobody will read
//! others                  commit 8 to 20, and clean up 1 to 15
//! ```
//!
//! So the newest manifest has the last word.

use std::ops::BitOr;
use std::sync::Arc;
use std::time::Duration;

use tarn_runtime::{Count, Error, ErrorKind, Instant, Latency, Result, now_micros, random, sleep};
use tarn_store::Created;
use tokio::sync::MutexGuard;

use crate::format::{Content, FileKind, Id, Manifest};
use crate::rules::Rule;
use crate::scratch::Scratch;
use crate::state::TableState;
use crate::version::{Origin, Version};

pub const COPY: &str = "copy";
const MAX_SENDS: u32 = 4;
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_LOSSES: u32 = 200;
const MAX_BACKOFF: Duration = Duration::from_millis(500);
/// An older base is checked first, which keeps a stale writer out of a table made in its table's place.
const BASE_LAG: Duration = Duration::from_secs(1);

/// One change on its way in. The caller loops: look at [`Self::base`], change a [`Self::draft`], and
/// [`Self::attempt`] it.
pub struct Commit<'a> {
    pub state: &'a TableState,
    /// The version that the change was prepared against.
    pub start: &'a Version,
    pub base: Arc<Version>,
    pub scratch: &'a Scratch,
    operation: &'static str,
    losses: u32,
    _turn: MutexGuard<'a, ()>,
}

pub enum Outcome {
    Won(Arc<Version>),
    /// Another writer surely has the number. This is the last manifest since.
    Lost(Arc<Version>),
}

impl<'a> Commit<'a> {
    pub async fn begin(
        state: &'a TableState,
        start: &'a Version,
        scratch: &'a Scratch,
        operation: &'static str,
    ) -> Result<Self> {
        let turn = state.commit_turn.lock().await;
        let base = state.head.of_table(start.table_id(), BASE_LAG).await?;
        Ok(Self { state, start, base, scratch, operation, losses: 0, _turn: turn })
    }

    /// The next manifest, with nothing changed yet. Fails if the table was replaced under the change.
    pub fn draft(&self) -> Result<Manifest> {
        if self.base.manifest.reset_version > self.start.number() {
            return Err(self.conflict("the table was overwritten or restored"));
        }
        self.independent_draft()
    }

    /// A draft for a change that takes fragments out of the table.
    pub fn removing_draft(&self) -> Result<Manifest> {
        let draft = self.draft()?;
        Ok(Manifest { last_removal_version: draft.version, ..draft })
    }

    /// A draft for a change that replaces all rows, and so must have seen all rows.
    pub fn reset_draft(&self) -> Result<Manifest> {
        let draft = self.removing_draft()?;
        if draft.next_row_id != self.start.manifest.next_row_id {
            return Err(self.conflict("rows were added"));
        }
        Ok(Manifest { reset_version: draft.version, ..draft })
    }

    /// Like [`Self::reset_draft`], with the columns and their settings, and no rows.
    pub fn emptied_draft(&self) -> Result<Manifest> {
        let vector_settings = self.base.content().all_settings();
        let content =
            Content { schema: self.base.schema.stored.clone(), vector_settings, ..Default::default() };
        Ok(Manifest { content, ..self.reset_draft()? })
    }

    /// A draft for a change that owes nothing to the rows that it started from.
    pub fn independent_draft(&self) -> Result<Manifest> {
        self.base.ensure_writable()?;
        self.scratch.begun_micros().map_or(Ok(()), |begun| self.ensure_not_cleaned(begun))?;
        Ok(stamped(self.base.manifest.clone(), Some(&self.base), self.operation))
    }

    /// For files that were begun at that time, and are in no version yet.
    pub fn ensure_not_cleaned(&self, begun_micros: u64) -> Result<()> {
        if self.base.may_have_cleaned(begun_micros) {
            return Err(self.conflict("a cleanup took the new files for orphans"));
        }
        Ok(())
    }

    pub fn conflict(&self, what: &str) -> Error {
        ErrorKind::Conflict.error(format_args!("{what} during this {}; nothing was changed", self.operation))
    }

    /// `None` if another writer won, and [`Self::base`] has moved on.
    pub async fn attempt(&mut self, draft: Manifest) -> Result<Option<Arc<Version>>> {
        let sent = Instant::now();
        let mut newest = match publish(self.state, self.scratch, draft, Some(&self.base)).await? {
            Outcome::Won(version) => return Ok(Some(version)),
            Outcome::Lost(newest) => newest,
        };
        self.losses += 1;
        if self.losses == MAX_LOSSES {
            return Err(self.conflict(&format!("other writers committed first {MAX_LOSSES} times")));
        }
        if self.losses > 1 {
            back_off(sent.elapsed(), self.losses - 1).await;
            newest = self.state.head.last_manifest().await?;
        }
        newest.ensure_table(self.start.table_id())?;
        self.base = newest;
        Ok(None)
    }

    /// The whole loop, for a change that needs no I/O to rebase.
    pub async fn run(mut self, draft: impl Fn(&Self) -> Result<Manifest>) -> Result<Arc<Version>> {
        loop {
            if let Some(version) = self.attempt(draft(&self)?).await? {
                return Ok(version);
            }
        }
    }
}

impl TableState {
    /// Every write asks first, so that it fails before it has stored anything.
    pub async fn ensure_can_commit(&self) -> Result<()> {
        self.folder.ensure_atomic_create(|| FileKind::Probe.name(Id::begun_at(now_micros()))).await
    }
}

/// Waits so that rivals whose attempts each take this long are unlikely to meet again.
pub async fn back_off(attempt: Duration, losses: u32) {
    sleep((attempt * losses.min(8)).min(MAX_BACKOFF).mul_f64(random() as f64 / u64::MAX as f64)).await;
}

/// Makes a manifest the one that follows `last`, or the first of all.
pub fn stamped(manifest: Manifest, last: Option<&Version>, operation: &str) -> Manifest {
    Manifest {
        commit_id: Id::random(),
        version: last.map_or(0, Version::number) + 1,
        committed_micros: now_micros().max(last.map_or(0, |last| last.manifest.committed_micros + 1)),
        operation: operation.to_owned(),
        ..manifest
    }
}

/// `scratch` has the new files that the manifest names.
pub async fn publish(
    state: &TableState,
    scratch: &Scratch,
    mut manifest: Manifest,
    like: Option<&Version>,
) -> Result<Outcome> {
    let lists = Scratch::new(state);
    let send_sealed = async {
        let used = manifest.content.fragments.iter().map(|fragment| fragment.features);
        manifest.features = used.fold(manifest.features, BitOr::bitor);
        manifest.content.seal(&lists).await?;
        let origin = Origin::Numbered(manifest.version);
        let version = Arc::new(Version::new(manifest, origin, like)?);
        scratch.set_may_be_committed(true);
        lists.set_may_be_committed(true);
        let outcome = send(state, version).await?;
        if matches!(outcome, Outcome::Lost(_)) {
            scratch.set_may_be_committed(false);
            lists.discard_all().await;
        }
        Ok(outcome)
    };
    lists.guard(send_sealed).await
}

async fn send(state: &TableState, version: Arc<Version>) -> Result<Outcome> {
    let _timer = state.session.metrics.time(Latency::Commit);
    let created = match state.ensure_can_commit().await {
        Ok(()) => create(state, &version).await?,
        // A copy is all that such a store ever takes, so nothing can be lost but another copy to the same place.
        Err(error) if error.kind() == ErrorKind::Unsupported && version.manifest.operation == COPY => {
            let object = version.origin.object(&state.folder);
            object.put(version.encode()).await.map_err(|error| unknown(&version, error))?;
            Created::Yes { etag: None }
        }
        Err(error) => return Err(error),
    };
    let newest = match &created {
        Created::Yes { etag } => state.head.after_creating((version.clone(), etag.clone())).await,
        Created::AlreadyExists => state.head.last_manifest().await,
    };
    let newest = newest.map_err(|error| unknown(&version, error))?;
    // A loss proves as little then: ours may have come first, and been cleaned up.
    if newest.oldest_number() > version.number() && Rule::HeadHasTheLastWord.holds() {
        return Err(unknown(&version, "a cleanup or a drop has passed that version"));
    }
    if matches!(created, Created::AlreadyExists) {
        state.session.metrics.add(Count::CommitLosses, 1);
        return Ok(Outcome::Lost(newest));
    }
    tracing::debug!(
        "{}: committed version {} ({})",
        state.folder.uri(),
        version.number(),
        version.manifest.operation
    );
    Ok(Outcome::Won(version))
}

/// `AlreadyExists` only if the name holds other bytes.
async fn create(state: &TableState, version: &Version) -> Result<Created> {
    let bytes = version.encode();
    let object = version.origin.object(&state.folder);
    let mut cause = Error::internal("no attempt was made");
    let began = Instant::now();
    for sends in 1..=MAX_SENDS {
        let (was_refused, failure) = match object.create(bytes.clone()).await {
            Ok(Created::AlreadyExists) => (false, ErrorKind::Storage.error("the manifest exists")),
            Ok(created) => return Ok(created),
            // The manifest can be read back, but that would not show that it is durable.
            Err(error) if error.kind() == ErrorKind::CommitUnknown => return Err(unknown(version, error)),
            // Only a network can hold a request back and deliver it later.
            Err(error) => (error.kind() != ErrorKind::Storage || !object.is_remote(), error),
        };
        cause = failure;
        match object.read_whole().await {
            Ok(stored) if stored == bytes => return Ok(Created::Yes { etag: None }),
            Ok(_) => return Ok(Created::AlreadyExists),
            Err(error) if error.kind() == ErrorKind::ObjectMissing && was_refused && sends == 1 => {
                return Err(unless_cleaned_up(state, version, cause).await);
            }
            // The store's client has waited out its own deadline, and each further request would stall as long.
            Err(error) if error.kind() != ErrorKind::ObjectMissing && began.elapsed() > PATIENCE => break,
            Err(_) => sleep(Duration::from_millis(10 << sends)).await,
        }
    }
    Err(unknown(version, cause))
}

/// A manifest that is absent after an error may have been stored, built upon and cleaned up since.
async fn unless_cleaned_up(state: &TableState, version: &Version, refusal: Error) -> Error {
    match state.head.last_manifest().await {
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
