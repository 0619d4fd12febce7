//! A view is a listing of the WAL, and a manifest found *after* the listing came back. The other order
//! can lose a row:
//!
//! ```text
//! reader   reads version 7                                   lists: nothing
//! others                     merge the row into version 8, and clean up
//! ```

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tarn_runtime::{Error, Instant, Result, Rounds};

use super::generation::{self, epoch_folder_name};
use crate::format::{GenerationName, Id};
use crate::rules::Rule;
use crate::state::TableState;
use crate::version::Version;

/// Far above any backlog limit that works. A listing that implies more is not to be believed.
const MAX_PENDING: u64 = 1 << 20;

pub struct View {
    pub version: Arc<Version>,
    /// In name order.
    pub pending: Vec<GenerationName>,
    /// The epoch that was known to be current before the listing was sent.
    pub epoch_before_listing: u64,
}

impl View {
    pub fn of_base(version: Arc<Version>) -> Arc<Self> {
        Arc::new(Self { version, pending: Vec::new(), epoch_before_listing: 0 })
    }

    /// A shard has no gaps, so a listed generation vouches for those before it, even one that a
    /// listing missed because it was written while the listing ran.
    pub fn new(version: Arc<Version>, listed: Vec<GenerationName>) -> Result<Self> {
        let wal = &version.manifest.wal;
        let mut shards = BTreeMap::<(u64, Id), (u64, u64)>::new();
        for name in listed.into_iter().filter(|name| name.epoch >= wal.oldest_epoch) {
            let (_, end) = shards.entry((name.epoch, name.shard)).or_default();
            *end = name.number.max(*end);
        }
        for position in &wal.positions {
            shards
                .entry((position.epoch, position.shard))
                .and_modify(|(merged, _)| *merged = position.number);
        }
        let mut pending = Vec::new();
        for ((epoch, shard), (merged, end)) in shards {
            if end.saturating_sub(merged) > MAX_PENDING - pending.len() as u64 {
                return Err(Error::corrupt(format_args!(
                    "the WAL seems to hold over {MAX_PENDING} pending generations"
                )));
            }
            pending.extend((merged..end).map(|before| GenerationName { epoch, shard, number: before + 1 }));
        }
        pending.retain(|name| !wal.set_aside.contains(name));
        Ok(Self { version, pending, epoch_before_listing: 0 })
    }

    /// The last pending generation of each shard.
    pub fn wal_ends(&self) -> Vec<GenerationName> {
        self.pending.chunk_by(GenerationName::is_in_shard_of).filter_map(<[_]>::last).copied().collect()
    }
}

#[derive(Default)]
pub struct Views {
    rounds: Rounds<(), Arc<View>>,
    recent: Mutex<Recent>,
}

#[derive(Default)]
struct Recent {
    /// With the time at which its listing was sent.
    view: Option<(Arc<View>, Instant)>,
    last_write: Option<Instant>,
    writes_since_view: usize,
}

impl Views {
    /// Older views must no longer be used, since a session sees its own writes.
    pub fn note_write(&self) {
        let mut recent = self.recent.lock();
        recent.last_write = Some(Instant::now());
        recent.writes_since_view += 1;
    }

    /// How many generations were pending in the last view, and how many this session has written since.
    pub fn backlog(&self) -> Option<(usize, usize)> {
        let recent = self.recent.lock();
        recent.view.as_ref().map(|(view, _)| (view.pending.len(), recent.writes_since_view))
    }

    fn within(&self, lag: Duration, known: &Arc<Version>) -> Option<Arc<View>> {
        let recent = self.recent.lock();
        let (view, sent) = recent.view.as_ref()?;
        let is_usable =
            sent.elapsed() < lag && recent.last_write < Some(*sent) && Arc::ptr_eq(&view.version, known);
        is_usable.then(|| view.clone())
    }

    fn keep(&self, view: &Arc<View>, sent: Instant) {
        let mut recent = self.recent.lock();
        if recent.view.as_ref().is_none_or(|(_, kept)| *kept < sent) {
            recent.view = Some((view.clone(), sent));
            recent.writes_since_view = 0;
        }
    }
}

impl TableState {
    /// As far as the session knows, at no request.
    pub fn pending_generations(&self) -> usize {
        let (recent, known) = (self.views.recent.lock(), self.head.known());
        let Some(((view, _), known)) = recent.view.as_ref().zip(known) else { return 0 };
        view.pending.iter().filter(|name| !known.manifest.wal.has_passed(name)).count()
            + recent.writes_since_view
    }

    /// A view that has all that was acknowledged until `lag` ago, and all of this session's writes.
    pub async fn view(self: &Arc<Self>, table_id: Id, lag: Duration) -> Result<Arc<View>> {
        let known = self.head.of_table(table_id, Duration::MAX).await?;
        let view = if known.schema.key_column().is_none() {
            View::of_base(self.head.within(lag).await?)
        } else if let Some(recent) = self.views.within(lag, &known) {
            recent
        } else {
            Box::pin(self.shared_view()).await?
        };
        view.version.ensure_table(table_id).map(|()| view)
    }

    async fn shared_view(self: &Arc<Self>) -> Result<Arc<View>> {
        if !self.folder.is_remote() {
            return self.take_view().await;
        }
        let state = self.clone();
        let take = move |_| {
            let state = state.clone();
            async move { state.take_view().await }
        };
        self.views.rounds.join((), take).await
    }

    async fn take_view(&self) -> Result<Arc<View>> {
        let is_in_order = Rule::ManifestAfterListing.holds();
        let before = self.head.within(if is_in_order { Duration::MAX } else { Duration::ZERO }).await?;
        let sent = Instant::now();
        let listed = self.list_wal(&before).await?;
        let version = if is_in_order {
            self.head.of_table(before.table_id(), Duration::ZERO).await?
        } else {
            before.clone()
        };

        let view =
            Arc::new(View { epoch_before_listing: before.manifest.wal.epoch, ..View::new(version, listed)? });
        self.views.keep(&view, sent);
        Ok(view)
    }

    /// The generations of the epochs that are live in `version`, and of all later ones.
    pub(super) async fn list_wal(&self, version: &Version) -> Result<Vec<GenerationName>> {
        let wal = generation::folder(&self.folder, version.table_id());
        let listing = wal.list(&epoch_folder_name(version.manifest.wal.oldest_epoch), usize::MAX).await?;
        Ok(listing.iter().filter_map(|listed| GenerationName::parse(&listed.name)).collect())
    }
}
