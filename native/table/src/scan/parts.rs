//! Cuts a scan of a fixed view into parts, for many machines to read.

use std::ops::Range;

use tarn_runtime::{Error, Result};

use super::{BaseScan, Scan};
use crate::wal::View;
use crate::{Source, Table};

/// What opening a fragment costs, in bytes that could be read meanwhile.
const FRAGMENT_COST_BYTES: u64 = 256 << 10;

#[derive(Clone, Debug, Default)]
pub struct ScanPart {
    /// Of the commit that the view is of.
    pub view: u64,
    pub row_ids: Range<u64>,
    pub has_pending: bool,
    /// Before the filter.
    pub rows: u64,
    /// Of all columns.
    pub bytes: u64,
}

impl ScanPart {
    pub(super) fn ensure_is_of(&self, fixed: Option<&View>) -> Result<()> {
        if fixed.is_some_and(|view| view.version.manifest.commit_id.high == self.view) {
            return Ok(());
        }
        Err(Error::invalid("a part can only be read from the snapshot that it was cut from"))
    }
}

impl Table {
    /// Parts of about that size, without the fragments that the filter rules out. Pending rows are one part.
    pub async fn split_scan(&self, scan: &Scan, part_bytes: u64) -> Result<Vec<ScanPart>> {
        let split = |view: std::sync::Arc<View>| async move {
            let not_fixed =
                || Error::invalid("only a table opened at a snapshot, version or tag can be read in parts");
            let version = &self.fixed.as_ref().ok_or_else(not_fixed)?.version;
            let empty = ScanPart { view: version.manifest.commit_id.high, ..Default::default() };
            let mut base = BaseScan {
                filter: version.filter(scan.filter.as_ref())?,
                limit: scan.limit.filter(|_| scan.filter.is_none()).unwrap_or(u64::MAX),
                ..BaseScan::of(version, version.schema.project(scan.read.columns.as_deref())?)
            };
            let fragments = if scan.read.source == Source::Wal {
                Vec::new()
            } else {
                base.fragments(&self.state).await?
            };
            let deleted = version.deleted(&self.state.folder).await?;
            let (mut parts, mut cost) = (Vec::<ScanPart>::new(), 0);
            for (fragment, _) in fragments {
                let (all, size) = (fragment.row_ids(), fragment.file.size_bytes);
                let pieces = if base.only.is_some() {
                    1
                } else {
                    (size / part_bytes.max(1)).clamp(1, fragment.rows.max(1).into())
                };
                let mark = |piece| all.start + (all.end - all.start) * piece / pieces;
                for row_ids in (0..pieces).map(|piece| mark(piece)..mark(piece + 1)) {
                    let live = || deleted.live_in(row_ids.clone());
                    let rows = base.only.as_ref().map_or_else(live, |only| only.count_in(row_ids.clone()));
                    let bytes = (size as f64 * rows as f64 / f64::from(fragment.rows.max(1))) as u64;
                    if parts.is_empty() || cost + bytes / 2 > part_bytes {
                        parts.push(ScanPart { row_ids: row_ids.clone(), ..empty.clone() });
                        cost = 0;
                    }
                    if let Some(part) = parts.last_mut() {
                        (part.row_ids.end, part.rows, part.bytes) =
                            (row_ids.end, part.rows + rows, part.bytes + bytes);
                    }
                    cost += bytes + FRAGMENT_COST_BYTES;
                }
            }
            // Their number is guessed, since knowing it takes a request for each generation.
            let rows = view.pending.len() as u64;
            parts.extend((rows > 0).then(|| ScanPart {
                has_pending: true,
                rows,
                bytes: rows * FRAGMENT_COST_BYTES,
                ..empty
            }));
            Ok(parts)
        };
        self.run(self.read_view(scan.read.source, split)).await
    }
}
