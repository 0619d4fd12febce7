//! A version's fragments. The newest few are named in its manifest. The others are named in list files, which many
//! versions share, so that a commit writes what has changed and not the whole table's history.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use prost::Message;
use tarn_runtime::{Error, Result};
use tarn_store::{Folder, Weigh};

use super::NewFiles;
use crate::format::{Content, FileKind, Fragment, FragmentList, ListPointer};

const MAX_IN_MANIFEST: usize = if cfg!(test) { 4 } else { 32 };
const MAX_IN_LIST: usize = 1024;
pub const PARALLEL_LISTS: usize = 16;

impl Weigh for FragmentList {
    fn heap_bytes(&self) -> usize {
        size_of_val(self.fragments.as_slice()) + self.encoded_len()
    }
}

pub async fn load(table: &Folder, list: &ListPointer) -> Result<Arc<FragmentList>> {
    let object = FileKind::List.object(table, list.file.id);
    object
        .cached(list.file.head, |bytes| {
            FragmentList::decode(bytes).map_err(Error::corrupt)
        })
        .await
}

/// In row order, the fragments that have rows from `first_row_id` on.
pub async fn fragments_from(
    table: &Folder,
    content: &Content,
    first_row_id: u64,
) -> Result<Vec<Fragment>> {
    let lists = &content.lists[lists_before(content, first_row_id)..];
    let mut fragments = load_all(table, lists).await?;
    fragments.extend_from_slice(&content.fragments);
    fragments.retain(|fragment| fragment.row_ids().end > first_row_id);
    Ok(fragments)
}

pub async fn fragment_of(table: &Folder, content: &Content, row_id: u64) -> Result<Fragment> {
    let search = |fragments: &[Fragment]| {
        let fragment = fragments
            .get(fragments.partition_point(|fragment| fragment.row_ids().end <= row_id))?;
        (fragment.first_row_id <= row_id).then(|| fragment.clone())
    };
    let mut found = search(&content.fragments);
    if found.is_none()
        && let Some(list) = content
            .lists
            .iter()
            .rfind(|list| list.first_row_id <= row_id)
    {
        found = search(&load(table, list).await?.fragments);
    }
    found.ok_or_else(|| Error::corrupt(format_args!("no fragment holds row {row_id}")))
}

/// Divides rows by the fragments that hold them. Each is an id with anything else, and they are sorted by id.
pub async fn by_fragment<'a, T>(
    table: &Folder,
    content: &Content,
    mut rows: &'a [(u64, T)],
) -> Result<Vec<(Fragment, &'a [(u64, T)])>> {
    let mut shares = Vec::new();
    while let Some((first, _)) = rows.first() {
        let fragment = fragment_of(table, content, *first).await?;
        let here;
        (here, rows) =
            rows.split_at(rows.partition_point(|(row_id, _)| *row_id < fragment.row_ids().end));
        shares.push((fragment, here));
    }
    Ok(shares)
}

/// Brings the fragments from `first_row_id` on back into the manifest, where they can be changed.
pub async fn move_into_manifest(
    table: &Folder,
    content: &mut Content,
    first_row_id: u64,
) -> Result<()> {
    let kept = lists_before(content, first_row_id);
    let mut fragments = load_all(table, &content.lists[kept..]).await?;
    fragments.append(&mut content.fragments);
    content.fragments = fragments;
    content.lists.truncate(kept);
    Ok(())
}

/// Moves the manifest's fragments to lists, once they are too many. A new list takes in the lists before it that are
/// no longer than itself, so that each fragment's entry is written again only a few times.
pub async fn move_into_lists(new_files: &NewFiles, content: &mut Content) -> Result<()> {
    if content.fragments.len() <= MAX_IN_MANIFEST {
        return Ok(());
    }
    let tail = content.fragments.pop_if(|last| last.file.is_held());
    let mut count = content.fragments.len();
    let mut kept = content.lists.len();
    while let Some(last) = content.lists[..kept]
        .last()
        .map(|list| list.fragments as usize)
        && last <= count
        && last + count <= MAX_IN_LIST
    {
        count += last;
        kept -= 1;
    }
    let mut fragments = load_all(new_files.folder(), &content.lists[kept..]).await?;
    fragments.append(&mut content.fragments);
    content.lists.truncate(kept);
    for fragments in fragments.chunks(MAX_IN_LIST) {
        content.lists.push(write(new_files, fragments).await?);
    }
    content.fragments.extend(tail);
    Ok(())
}

/// How many lists surely end before the row.
fn lists_before(content: &Content, row_id: u64) -> usize {
    if content
        .fragments
        .first()
        .is_some_and(|first| first.first_row_id <= row_id)
    {
        return content.lists.len();
    }
    content
        .lists
        .partition_point(|list| list.first_row_id <= row_id)
        .saturating_sub(1)
}

async fn load_all(table: &Folder, lists: &[ListPointer]) -> Result<Vec<Fragment>> {
    let loads = stream::iter(lists.to_vec())
        .map(|list| async move { load(table, &list).await })
        .buffered(PARALLEL_LISTS);
    loads
        .map_ok(|list| list.fragments.clone())
        .try_concat()
        .await
}

async fn write(new_files: &NewFiles, fragments: &[Fragment]) -> Result<ListPointer> {
    let bytes = FragmentList {
        fragments: fragments.to_vec(),
    }
    .encode_to_vec();
    let file = new_files.write_whole(FileKind::List, bytes).await?;
    Ok(ListPointer {
        file,
        first_row_id: fragments[0].first_row_id,
        fragments: fragments.len() as u32,
    })
}
