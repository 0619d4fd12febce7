//! Reads rows that are to be written anew, without the large values that the new rows can borrow.

use std::sync::Arc;

use tarn_runtime::Result;

use super::Snapshot;
use crate::data::{Borrowing, FragmentReader, Loans, fragment_list};
use crate::format::Fragment;

impl Snapshot {
    /// The same rows, with anything in the place of the values that would be borrowed. Those are never fetched.
    pub fn skipping(&self, borrowing: Borrowing) -> Self {
        Self {
            skips: (!borrowing.is_off()).then(|| Arc::new(borrowing)),
            ..self.clone()
        }
    }

    /// What copies of these rows of the base would borrow. The fragments' page tables tell, so no page is read.
    pub async fn loans_of(&self, row_ids: &[u64], borrowing: &Borrowing) -> Result<Loans> {
        let mut loans = Loans::default();
        if borrowing.is_off() {
            return Ok(loans);
        }
        let mut in_order: Vec<(u64, usize)> = row_ids.iter().copied().zip(0..).collect();
        in_order.sort_unstable();
        for (fragment, here) in
            fragment_list::by_fragment(self.folder(), self.content(), &in_order).await?
        {
            let reader = FragmentReader::open(self.folder(), &fragment).await?;
            let of_fragment = reader.loans(&fragment, borrowing)?;
            if !of_fragment.0.is_empty() {
                for &(row_id, row) in here {
                    loans.append(row, of_fragment.of_row(reader.position_of(row_id)?));
                }
            }
        }
        loans.0.sort_by_key(|loan| loan.row);
        Ok(loans)
    }

    pub(super) async fn open_fragment(&self, fragment: &Fragment) -> Result<FragmentReader> {
        let reader = FragmentReader::open(self.folder(), fragment).await?;
        match &self.skips {
            Some(borrowing) => reader.skipping(self.folder(), fragment, borrowing),
            None => Ok(reader),
        }
    }
}
