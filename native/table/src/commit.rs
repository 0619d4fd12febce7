//! A commit is the create-if-absent of the next manifest. An error from the store says little:
//!
//! ```text
//! PUT lands, the reply is lost; the client retries, and hears "already exists"
//! PUT times out; we look, and it is absent; it lands a second later
//! ```
//!
//! So after any error we read the name back, and while it is absent we only ever send the same bytes.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use tarn_runtime::{Error, ErrorKind, Result};
use tarn_store::Created;
use tokio::sync::MutexGuard;

use crate::format::{Id, Manifest};
use crate::frame;
use crate::scratch::Scratch;
use crate::state::TableState;
use crate::version::{Origin, Version};

const MAX_SENDS: u32 = 4;
const MAX_LOSSES: u32 = 200;
const MAX_BACKOFF: Duration = Duration::from_millis(500);
/// An older base is checked first, which keeps a stale writer out of a table made in its table's place.
const BASE_LAG: Duration = Duration::from_secs(1);

/// One change on its way in. The caller loops: look at [`Self::base`], change a [`Self::draft`], and
/// [`Self::attempt`] it.
pub struct Commit<'a> {
    state: &'a TableState,
    /// The version that the change was prepared against.
    start: &'a Version,
    pub base: Arc<Version>,
    operation: &'static str,
    losses: u32,
    _turn: MutexGuard<'a, ()>,
}

impl<'a> Commit<'a> {
    pub async fn begin(state: &'a TableState, start: &'a Version, operation: &'static str) -> Result<Self> {
        let turn = state.commit_turn.lock().await;
        let base = state.head.of_table(start.table_id(), BASE_LAG).await?;
        Ok(Self { state, start, base, operation, losses: 0, _turn: turn })
    }

    /// The next manifest, with nothing changed yet. Fails if the table was replaced under the change.
    pub fn draft(&self) -> Result<Manifest> {
        self.base.ensure_writable()?;
        if self.base.manifest.reset_version > self.start.number() {
            return Err(self.conflict("the table was overwritten or restored"));
        }
        Ok(stamped(self.base.manifest.clone(), self.base.number() + 1, self.operation))
    }

    /// A draft for a change that replaces all rows, and so must have seen all rows.
    pub fn reset_draft(&self) -> Result<Manifest> {
        let draft = self.draft()?;
        if draft.next_row_id != self.start.manifest.next_row_id {
            return Err(self.conflict("rows were added"));
        }
        Ok(Manifest { reset_version: draft.version, ..draft })
    }

    pub fn conflict(&self, what: &str) -> Error {
        ErrorKind::Conflict.error(format_args!("{what} during this {}; nothing was changed", self.operation))
    }

    /// `None` if another writer won, and [`Self::base`] has moved on.
    pub async fn attempt(&mut self, draft: Manifest) -> Result<Option<Arc<Version>>> {
        let sent = Instant::now();
        if let Some(version) = publish(self.state, draft, Some(&self.base)).await? {
            return Ok(Some(version));
        }
        self.losses += 1;
        if self.losses == MAX_LOSSES {
            return Err(self.conflict(&format!("other writers committed first {MAX_LOSSES} times")));
        }
        let backoff = (sent.elapsed() * (self.losses - 1).min(8)).min(MAX_BACKOFF);
        tokio::time::sleep(backoff.mul_f64(rand::random())).await;
        self.base = self.state.head.of_table(self.start.table_id(), Duration::ZERO).await?;
        Ok(None)
    }
}

pub fn stamped(manifest: Manifest, version: u64, operation: &str) -> Manifest {
    let committed_at_millis =
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64);
    Manifest {
        commit_id: Id::random(),
        version,
        committed_at_millis,
        operation: operation.to_owned(),
        ..manifest
    }
}

/// Creates a manifest. `None` if its number is surely another writer's.
pub async fn publish(
    state: &TableState,
    mut manifest: Manifest,
    like: Option<&Version>,
) -> Result<Option<Arc<Version>>> {
    let lists = Scratch::new(&state.folder);
    let send_sealed = async {
        manifest.content.seal(&lists).await?;
        let origin = Origin::Numbered(manifest.version);
        send(state, Arc::new(Version::new(manifest, origin, like)?)).await
    };
    let version = lists.guard(send_sealed).await?;
    if version.is_none() {
        lists.discard_all().await;
    }
    Ok(version)
}

async fn send(state: &TableState, version: Arc<Version>) -> Result<Option<Arc<Version>>> {
    let bytes = Bytes::from(frame::encode(frame::MANIFEST, &version.manifest));
    let object = version.origin.object(&state.folder);
    let sent = Instant::now();
    let won = |etag| {
        state.head.learn(version.clone(), etag, sent);
        Ok(Some(version.clone()))
    };
    let mut cause = Error::internal("no attempt was made");
    for sends in 1..=MAX_SENDS {
        cause = match object.create(bytes.clone()).await {
            Ok(Created::Yes { etag }) => return won(etag),
            Ok(Created::AlreadyExists) => ErrorKind::Storage.error("the store says that the manifest exists"),
            Err(error) => error,
        };
        // Only a network can hold a request back and deliver it later.
        let was_refused = cause.kind() != ErrorKind::Storage || !object.is_remote();
        match object.read_whole().await {
            Ok(stored) if stored == bytes => return won(None),
            Ok(_) => return Ok(None),
            Err(error) if error.kind() == ErrorKind::ObjectMissing && was_refused && sends == 1 => {
                return Err(cause);
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(10 << sends)).await,
        }
    }
    Err(ErrorKind::CommitUnknown.error(format_args!(
        "version {} may or may not have been committed; look at the table before trying again: {cause}",
        version.number()
    )))
}
