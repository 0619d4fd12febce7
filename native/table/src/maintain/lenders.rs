//! Decides which files are worth keeping for the values that other fragments borrow from them.

use std::collections::{HashMap, HashSet};

use crate::data::DeletedRows;
use crate::format::{Fragment, Id};

/// Reading fewer bytes than this from a file is not worth a request of its own.
const MIN_USED_BYTES: u64 = if cfg!(test) { 256 } else { 1 << 20 };
const MANY_POOR_LENDERS: usize = 8;

/// Each file that lends, by its id.
#[derive(Default)]
pub struct Lenders(HashMap<Id, Usage>);

#[derive(Clone, Copy)]
struct Usage {
    /// By live rows, its own or others.
    used_bytes: u64,
    bytes: u64,
}

impl Lenders {
    /// An estimate, which takes the rows of a fragment to be alike.
    pub fn among(fragments: &[Fragment], deleted: &DeletedRows) -> Self {
        let live_share = |fragment: &Fragment, bytes: u64| {
            bytes.saturating_mul(deleted.live_in(fragment.row_ids()))
                / u64::from(fragment.rows.max(1))
        };
        let mut lenders = HashMap::new();
        for borrower in fragments {
            for lender in &borrower.lenders {
                let unused = Usage {
                    used_bytes: 0,
                    bytes: lender.fragment.value_bytes,
                };
                let usage = lenders.entry(lender.fragment.file.id).or_insert(unused);
                usage.add(live_share(borrower, lender.bytes));
            }
        }
        for fragment in fragments {
            if let Some(usage) = lenders.get_mut(&fragment.file.id) {
                usage.add(live_share(fragment, fragment.own_value_bytes()));
            }
        }
        Self(lenders)
    }

    /// A compaction goes on borrowing from these, and copies the values of all others.
    pub fn worth_keeping(&self) -> HashSet<Id> {
        let worthy = self.0.iter().filter(|(_, usage)| usage.is_worth_keeping());
        worthy.map(|(id, _)| *id).collect()
    }

    /// Whether the fragment keeps a large file that is mostly dead, or needs many that are not worth keeping.
    pub fn burden(&self, borrower: &Fragment) -> bool {
        let usages = borrower
            .lenders
            .iter()
            .filter_map(|lender| self.0.get(&lender.fragment.file.id));
        let poor: Vec<&Usage> = usages.filter(|usage| !usage.is_worth_keeping()).collect();
        poor.len() >= MANY_POOR_LENDERS
            || poor
                .iter()
                .any(|usage| usage.is_mostly_dead() && usage.bytes >= MIN_USED_BYTES)
    }
}

impl Usage {
    fn add(&mut self, bytes: u64) {
        self.used_bytes = self.used_bytes.saturating_add(bytes);
    }

    fn is_worth_keeping(self) -> bool {
        self.used_bytes >= MIN_USED_BYTES && !self.is_mostly_dead()
    }

    fn is_mostly_dead(self) -> bool {
        self.used_bytes < self.bytes / 2
    }
}
