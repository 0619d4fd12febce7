//! Keeps decoded pages of one small column in the cache. A search needs the keys of scattered rows, and would
//! otherwise spend as long on reading their pages as on finding them.

use std::future::ready;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::interleave;
use tarn_runtime::{Error, Result};
use tarn_store::{Slot, Weigh};

use super::{Caching, FragmentReader};
use crate::schema::Projection;

struct DecodedPage(ArrayRef);

impl Weigh for DecodedPage {
    fn heap_bytes(&self) -> usize {
        self.0.get_array_memory_size()
    }
}

impl FragmentReader {
    /// `key` is the key column alone, and the ids rise. `caching` is for the pages that have to be fetched.
    pub async fn read_keys(
        &self,
        key: &Projection,
        row_ids: &[u64],
        caching: Caching,
    ) -> Result<RecordBatch> {
        let leaves = &self.page_table.leaves[self.page_table.leaves_of(key.columns[0].id)];
        let [leaf] = leaves else {
            return Err(self
                .object
                .name_in(Error::corrupt("the key column is missing")));
        };
        let slot = |page| Slot(leaf.bytes(page).start, leaf.bytes(page).end);
        let mut pages: Vec<(usize, Option<Arc<DecodedPage>>)> = Vec::with_capacity(row_ids.len());
        let mut picks = Vec::with_capacity(row_ids.len());
        for row_id in row_ids {
            let row = self.position_of(*row_id)?;
            let page = leaf.page_of(row);
            if pages.last().is_none_or(|(last, _)| *last != page) {
                pages.push((page, self.object.peek(slot(page)).await));
            }
            picks.push((pages.len() - 1, row - leaf.rows(page).start));
        }

        let missing = pages.iter().filter(|(_, decoded)| decoded.is_none());
        let missing: Vec<_> = missing.map(|(page, _)| leaf.rows(*page)).collect();
        if !missing.is_empty() {
            let fetched = Box::pin(self.fetch(key, &missing, caching)).await?;
            for (page, decoded) in pages.iter_mut().filter(|(_, decoded)| decoded.is_none()) {
                let keys = fetched.decode(key, &[leaf.rows(*page)])?;
                let keys = Arc::new(DecodedPage(keys.column(0).clone()));
                *decoded = Some(Box::pin(self.object.memo(slot(*page), ready(Ok(keys)))).await?);
            }
        }
        let decoded = pages.iter().flat_map(|(_, decoded)| decoded);
        let arrays: Vec<&dyn Array> = decoded.map(|page| page.0.as_ref()).collect();
        key.batch(
            vec![interleave(&arrays, &picks).map_err(Error::corrupt)?],
            picks.len(),
        )
    }
}
