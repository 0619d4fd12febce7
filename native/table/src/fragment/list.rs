//! A version's fragments: the newest in its manifest, and the rest in lists that versions share.

use std::ops::Range;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use prost::Message;
use tarn_runtime::{Error, Result};
use tarn_store::{Folder, Weigh};

use crate::format::{Content, FileKind, Fragment, FragmentList, ListPointer};
use crate::scratch::Scratch;

const MAX_IN_MANIFEST: usize = if cfg!(test) { 4 } else { 32 };
const MAX_IN_LIST: usize = 1024;
pub const PARALLEL_LISTS: usize = 16;

impl Weigh for FragmentList {
    fn heap_bytes(&self) -> usize {
        size_of_val(self.fragments.as_slice()) + self.encoded_len()
    }
}

impl ListPointer {
    pub async fn load(self, table: &Folder) -> Result<Arc<FragmentList>> {
        let object = FileKind::List.object(table, self.file.id);
        object.cached(self.file.head, |bytes| FragmentList::decode(bytes).map_err(Error::corrupt)).await
    }
}

impl Fragment {
    pub fn row_ids_among(&self, wanted: &Range<u64>) -> Range<u64> {
        self.first_row_id.max(wanted.start)..self.row_ids().end.min(wanted.end)
    }

    /// Each id in this range is that of one of its rows, or is deleted.
    pub fn row_ids(&self) -> Range<u64> {
        self.first_row_id..self.first_row_id + u64::from(self.rows) + self.skipped_ids
    }
}

impl Content {
    pub fn fragment_count(&self) -> u64 {
        self.lists.iter().map(|list| u64::from(list.fragments)).sum::<u64>() + self.fragments.len() as u64
    }

    /// In row order, the fragments that have rows from `first_row_id` on.
    pub async fn fragments_from(&self, table: &Folder, first_row_id: u64) -> Result<Vec<Fragment>> {
        let lists = &self.lists[self.lists_before(first_row_id)..];
        let mut fragments = [load_all(table, lists).await?, self.fragments.clone()].concat();
        fragments.retain(|fragment| fragment.row_ids().end > first_row_id);
        Ok(fragments)
    }

    pub async fn fragment_of(&self, table: &Folder, row_id: u64) -> Result<Fragment> {
        let search = |fragments: &[Fragment]| {
            let fragment =
                fragments.get(fragments.partition_point(|fragment| fragment.row_ids().end <= row_id))?;
            (fragment.first_row_id <= row_id).then(|| fragment.clone())
        };
        let mut found = search(&self.fragments);
        if let (None, Some(list)) = (&found, self.lists.iter().rfind(|list| list.first_row_id <= row_id)) {
            found = search(&list.load(table).await?.fragments);
        }
        found.ok_or_else(|| Error::corrupt(format_args!("no fragment holds row {row_id}")))
    }

    /// Brings the fragments from `first_row_id` on back into the manifest, where they can be changed.
    pub async fn unseal(&mut self, table: &Folder, first_row_id: u64) -> Result<()> {
        let kept = self.lists_before(first_row_id);
        self.fragments = [load_all(table, &self.lists[kept..]).await?, self.fragments.clone()].concat();
        self.lists.truncate(kept);
        Ok(())
    }

    /// How many lists surely end before the row.
    fn lists_before(&self, row_id: u64) -> usize {
        if self.fragments.first().is_some_and(|first| first.first_row_id <= row_id) {
            return self.lists.len();
        }
        self.lists.partition_point(|list| list.first_row_id <= row_id).saturating_sub(1)
    }

    /// Moves the manifest's fragments to lists once they are too many. A new list swallows those
    /// before it that are no longer than itself, so a fragment is written again only a few times.
    pub async fn seal(&mut self, scratch: &Scratch) -> Result<()> {
        if self.fragments.len() <= MAX_IN_MANIFEST {
            return Ok(());
        }
        let mut count = self.fragments.len();
        let mut kept = self.lists.len();
        while let Some(last) = self.lists[..kept].last().map(|list| list.fragments as usize)
            && last <= count
            && last + count <= MAX_IN_LIST
        {
            (count, kept) = (count + last, kept - 1);
        }
        let mut fragments = load_all(&scratch.table, &self.lists[kept..]).await?;
        fragments.append(&mut self.fragments);
        self.lists.truncate(kept);
        for fragments in fragments.chunks(MAX_IN_LIST) {
            self.lists.push(write(scratch, fragments).await?);
        }
        Ok(())
    }
}

async fn load_all(table: &Folder, lists: &[ListPointer]) -> Result<Vec<Fragment>> {
    let loads = stream::iter(lists.to_vec()).map(|list| list.load(table)).buffered(PARALLEL_LISTS);
    loads.map_ok(|list| list.fragments.clone()).try_concat().await
}

async fn write(scratch: &Scratch, fragments: &[Fragment]) -> Result<ListPointer> {
    let bytes = FragmentList { fragments: fragments.to_vec() }.encode_to_vec();
    let file = scratch.write_whole(FileKind::List, bytes).await?;
    Ok(ListPointer { file, first_row_id: fragments[0].first_row_id, fragments: fragments.len() as u32 })
}
