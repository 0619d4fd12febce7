//! Finds the pending generations. A view first lists the WAL, and only then looks for the newest manifest.
//!
//! Take a row that was acknowledged before the listing. If its generation is listed, we find it there, or the manifest
//! says that it is merged. If it is not listed, cleanup has deleted it. Cleanup does that only after a merge has been
//! committed, so the manifest that we read afterwards has the row. The other order could miss the row:
//!
//! ```text
//! reader   reads version 7                                   lists: nothing
//! others                     merge the row into version 8, and clean up
//! ```
//!
//! In that order a view takes two trips. So a session that has listed before sends both requests at once, and keeps
//! the manifest if the listing is the same as last time: nothing was ingested meanwhile. A generation could have come
//! and gone, though. To show that, a cleanup puts a new mark in the WAL before it deletes any.

use std::cmp::max_by_key;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::join;
use parking_lot::Mutex;
use tarn_runtime::{Error, Instant, Result, Rounds};

use super::{Listing, Wal};
use crate::format::{Feature, GenerationName, Id, Rule};
use crate::log::Version;

/// Far above any backlog limit that works. A listing that implies more is not to be believed.
const MAX_PENDING: u64 = 1 << 20;

/// A version, and the generations that are pending beside it.
pub struct WalView {
    pub version: Arc<Version>,
    /// In name order.
    pub pending: Vec<GenerationName>,
    /// The listing has all that was acknowledged in the epochs before this one.
    pub epoch_before_listing: u64,
    /// How many of the pending rows a reader sees, once one has counted them.
    pub visible_rows: OnceLock<u64>,
    searches: AtomicU32,
}

impl WalView {
    pub fn of_base(version: Arc<Version>) -> Arc<Self> {
        Arc::new(Self::with_pending(version, Vec::new()))
    }

    pub fn with_pending(version: Arc<Version>, pending: Vec<GenerationName>) -> Self {
        Self {
            version,
            pending,
            epoch_before_listing: 0,
            visible_rows: OnceLock::new(),
            searches: 0.into(),
        }
    }

    /// Says how many searches came before this one.
    pub fn note_search(&self) -> u32 {
        self.searches.fetch_add(1, Relaxed)
    }

    /// A shard has no gaps, so a listed generation vouches for those before it, even one that a
    /// listing missed because it was written while the listing ran.
    pub fn new(version: Arc<Version>, listed: Vec<GenerationName>) -> Result<Self> {
        let wal = &version.manifest.wal;
        let mut shards = BTreeMap::<(u64, Id), (u64, u64)>::new();
        for name in listed
            .into_iter()
            .filter(|name| name.epoch >= wal.oldest_epoch)
        {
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
            pending.extend((merged..end).map(|before| GenerationName {
                epoch,
                shard,
                number: before + 1,
            }));
        }
        pending.retain(|name| !wal.set_aside.contains(name));
        Ok(Self::with_pending(version, pending))
    }

    /// Has the rows of both. `earlier` sent its listing first.
    fn joined_with(self: &Arc<Self>, earlier: &Self) -> Result<Arc<Self>> {
        let is_same = std::ptr::eq(&**self, earlier)
            || Arc::ptr_eq(&self.version, &earlier.version) && self.pending == earlier.pending;
        if is_same || self.version.table_id() != earlier.version.table_id() {
            return Ok(self.clone());
        }
        let newer = max_by_key(&earlier.version, &self.version, |version| version.number());
        let listed = [self.wal_ends(), earlier.wal_ends()].concat();
        Ok(Arc::new(Self {
            epoch_before_listing: self.epoch_before_listing,
            ..Self::new(newer.clone(), listed)?
        }))
    }

    /// The last pending generation of each shard.
    pub fn wal_ends(&self) -> Vec<GenerationName> {
        self.pending
            .chunk_by(GenerationName::is_in_shard_of)
            .filter_map(<[_]>::last)
            .copied()
            .collect()
    }
}

/// What a session knows of the number of pending generations.
pub struct Backlog {
    /// Pending in its last view.
    pub seen: usize,
    /// Written by the session itself since that view.
    pub written_since: usize,
}

/// Lets threads share a view, where that costs none of them freshness.
#[derive(Default)]
pub struct RecentViews {
    rounds: Rounds<(), Arc<WalView>>,
    recent: Mutex<Recent>,
    /// The last listing that came back, and the view that was made of it.
    listed: Mutex<Option<(Arc<Listing>, Arc<WalView>)>>,
}

#[derive(Default)]
struct Recent {
    /// With the time at which its listing was sent.
    view: Option<(Arc<WalView>, Instant)>,
    last_kept: Option<Instant>,
    last_write: Option<Instant>,
    writes_since_view: usize,
}

impl RecentViews {
    /// Older views must no longer be used, since a session sees its own writes.
    pub fn note_write(&self) {
        let mut recent = self.recent.lock();
        recent.last_write = Some(Instant::now());
        recent.writes_since_view += 1;
    }

    fn within(&self, lag: Duration, known: &Arc<Version>) -> Option<Arc<WalView>> {
        let recent = self.recent.lock();
        let (view, sent) = recent.view.as_ref()?;
        let is_usable = sent.elapsed() < lag
            && recent.last_write < Some(*sent)
            && Arc::ptr_eq(&view.version, known);
        is_usable.then(|| view.clone())
    }

    /// Local views are taken side by side, so the one that began last may not have seen the most. Views that overlap
    /// are therefore joined. Otherwise a later read could lack a row that an earlier one has shown.
    fn keep(&self, view: &Arc<WalView>, sent: Instant) -> Result<()> {
        let mut recent = self.recent.lock();
        let overlaps = recent.last_kept > Some(sent);
        let (joined, latest_sent) = match &recent.view {
            Some((kept, kept_sent)) if *kept_sent > sent => (kept.joined_with(view)?, *kept_sent),
            Some((kept, _)) if overlaps => (view.joined_with(kept)?, sent),
            _ => (view.clone(), sent),
        };
        if latest_sent == sent {
            recent.writes_since_view = 0;
        }
        recent.view = Some((joined, latest_sent));
        recent.last_kept = Some(Instant::now());
        Ok(())
    }
}

impl Wal {
    /// `None` until the session has taken a view.
    pub fn backlog(&self) -> Option<Backlog> {
        let recent = self.views.recent.lock();
        let (view, _) = recent.view.as_ref()?;
        Some(Backlog {
            seen: view.pending.len(),
            written_since: recent.writes_since_view,
        })
    }

    /// As far as the session knows, at no request.
    pub fn pending_generations(&self) -> usize {
        let (recent, known) = (self.views.recent.lock(), self.log.head.known());
        let Some(((view, _), known)) = recent.view.as_ref().zip(known) else {
            return 0;
        };
        view.pending
            .iter()
            .filter(|name| !known.manifest.wal.has_passed(name))
            .count()
            + recent.writes_since_view
    }

    /// A view that has all that was acknowledged until `lag` ago, and all of this session's writes.
    pub async fn view(self: &Arc<Self>, table_id: Id, lag: Duration) -> Result<Arc<WalView>> {
        let known = self.log.head.of_table(table_id, Duration::MAX).await?;
        let view = if known.schema.key_column().is_none() {
            WalView::of_base(self.log.head.within(lag).await?)
        } else if let Some(recent) = self.views.within(lag, &known) {
            recent
        } else {
            Box::pin(self.shared_view()).await?
        };
        view.version.ensure_table(table_id).map(|()| view)
    }

    async fn shared_view(self: &Arc<Self>) -> Result<Arc<WalView>> {
        if !self.log.folder().is_remote() {
            return self.take_view().await;
        }
        let wal = self.clone();
        let take = move |_| {
            let wal = wal.clone();
            async move { wal.take_view().await }
        };
        self.views.rounds.join((), take).await
    }

    async fn take_view(&self) -> Result<Arc<WalView>> {
        let head = &self.log.head;
        let mut before = head.within(Duration::MAX).await?;
        if before.manifest.wal.is_known_empty() {
            let sent = Instant::now();
            before = head.of_table(before.table_id(), Duration::ZERO).await?;
            if before.manifest.wal.is_known_empty() {
                let view = WalView::of_base(before);
                return self.views.keep(&view, sent).map(|()| view);
            }
        }
        let takes_wrong_order = !Rule::ManifestAfterListing.holds();
        if takes_wrong_order {
            // Only in the simulation, which shows that this loses rows.
            before = head.within(Duration::ZERO).await?;
        }
        let epoch_before_listing = self.epoch_with_no_lease_before_it(&before);
        let last = self.views.listed.lock().clone();
        let last = last.filter(|(listing, _)| listing.is_of(&before));
        let sent = Instant::now();
        let (listing, early) = self
            .list_again(&before, last.as_ref().map(|(listing, _)| listing))
            .await?;
        let version = match early {
            _ if takes_wrong_order => before.clone(),
            Some(version) => version,
            None => head.of_table(before.table_id(), Duration::ZERO).await?,
        };

        // The same view keeps what readers have worked out about it.
        let is_same = |(last, view): &(Arc<Listing>, Arc<WalView>)| {
            Arc::ptr_eq(&view.version, &version)
                && view.epoch_before_listing == epoch_before_listing
                && last.has_same_names(&listing)
        };
        let view = match last.filter(is_same) {
            Some((_, view)) => view,
            None => Arc::new(WalView {
                epoch_before_listing,
                ..WalView::new(version, listing.generations.clone())?
            }),
        };
        *self.views.listed.lock() = Some((listing, view.clone()));
        self.views.keep(&view, sent)?;
        Ok(view)
    }

    /// A listing as of now. With it comes the newest version, if that could be found in the same trip.
    async fn list_again(
        &self,
        known: &Version,
        last: Option<&Arc<Listing>>,
    ) -> Result<(Arc<Listing>, Option<Arc<Version>>)> {
        let table = self.log.folder();
        let shows_every_change = |last: &Listing| {
            known.manifest.uses(Feature::SweepMarks)
                && last.has_mark()
                && table.is_remote()
                && table.lists_in_order()
        };
        match last {
            Some(last) if last.is_unchanged_on_disk() => Ok((last.clone(), None)),
            Some(last)
                if shows_every_change(last) && self.views.recent.lock().writes_since_view == 0 =>
            {
                let newest = self.log.head.of_table(known.table_id(), Duration::ZERO);
                let (listing, newest) = Box::pin(join(Listing::take(table, known), newest)).await;
                let listing = listing?;
                let newest = listing.has_same_names(last).then_some(newest).transpose()?;
                Ok((listing, newest))
            }
            _ => Ok((Box::pin(Listing::take(table, known)).await?, None)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::{Place, rows};

    #[tokio::test]
    async fn of_views_that_overlap_the_kept_one_has_the_rows_of_both() {
        let place = Place::new();
        let table = place.create(rows([0])).await;
        let (wal, table_id) = (&table.state.wal, table.snapshots().table_id());
        let without_row = wal.view(table_id, Duration::ZERO).await.unwrap();
        table.ingest(rows([1])).await.unwrap();
        let with_row = wal.view(table_id, Duration::ZERO).await.unwrap();
        assert_eq!((without_row.pending.len(), with_row.pending.len()), (0, 1));

        // The view that began first stalled, and so listed last.
        let start = Instant::now();
        tokio::time::sleep(Duration::from_millis(1)).await;
        let views = [(&with_row, start), (&without_row, Instant::now())];
        tokio::time::sleep(Duration::from_millis(1)).await;
        for order in [[0, 1], [1, 0]] {
            let recent = RecentViews::default();
            for (view, sent) in order.map(|at| views[at]) {
                recent.keep(view, sent).unwrap();
            }
            let kept = recent.within(Duration::MAX, &with_row.version).unwrap();
            assert_eq!(kept.pending, with_row.pending);
        }
    }
}
