//! Lets an ingest take one trip, on a table that has the property `ingest_lease`.
//!
//! A writer must know that its epoch was still current when its generation was stored. Without a lease it looks at the
//! newest version after each write. With one, a look from up to a second before will do, and whoever ends an epoch
//! waits longer than that:
//!
//! ```text
//! writer   sees epoch 4          stores a generation in 4, within 1 s
//! merger              begins 5                                          after 1.25 s: lists what is left of 4
//! ```
//!
//! No clock need be right. But none may run a fifth slower than another, nor stand still while its process does.

use std::time::Duration;

use parking_lot::Mutex;
use tarn_runtime::{Instant, Result, sleep};

use super::Wal;
use crate::format::{Feature, Id, Manifest, Rule};
use crate::log::{Commit, Version};

pub(super) const LEASE: Duration = Duration::from_secs(1);
const LEASE_WITH_MARGIN: Duration = Duration::from_millis(1250);

/// A table's epoch, and when the session first saw it.
#[derive(Default)]
pub(super) struct EpochSighting(Mutex<Option<((Id, u64), Instant)>>);

/// The property may have been turned off only just now, but its feature stays.
fn may_have_leases(manifest: &Manifest) -> bool {
    manifest.uses(Feature::IngestLease) && Rule::LeasesAreWaitedOut.holds()
}

/// Shows that no writer has a lease, for a change that ends an epoch at once: a drop, and some restores.
pub struct NoLeases {
    last_end_version: u64,
}

impl NoLeases {
    /// `known` must have the property turned off for this to hold.
    pub async fn wait_for(known: &Version) -> Self {
        if may_have_leases(&known.manifest) {
            sleep(LEASE_WITH_MARGIN).await;
        }
        Self {
            last_end_version: known.manifest.last_lease_end_version,
        }
    }

    /// Fails if the property has been on since the wait began.
    pub fn ensure_for(&self, commit: &Commit) -> Result<()> {
        let base = &commit.base.manifest;
        if base.has_ingest_lease || base.last_lease_end_version != self.last_end_version {
            return Err(commit.conflict("ingest_lease was turned on"));
        }
        Ok(())
    }
}

impl Wal {
    /// How long writers may still be acknowledging rows in the epoch before that of `version`.
    pub fn time_left_of_leases(&self, version: &Version) -> Duration {
        if !may_have_leases(&version.manifest) {
            return Duration::ZERO;
        }
        let epoch = (version.table_id(), version.manifest.wal.epoch);
        let mut sighting = self.epoch_sighting.0.lock();
        sighting.take_if(|(seen, _)| *seen != epoch);
        let (_, since) = sighting.get_or_insert_with(|| (epoch, Instant::now()));
        LEASE_WITH_MARGIN.saturating_sub(since.elapsed())
    }

    /// No row is acknowledged any more in an epoch before this one.
    pub(super) fn epoch_with_no_lease_before_it(&self, known: &Version) -> u64 {
        let wal = &known.manifest.wal;
        if self.time_left_of_leases(known).is_zero() {
            wal.epoch
        } else {
            wal.oldest_epoch
        }
    }
}
