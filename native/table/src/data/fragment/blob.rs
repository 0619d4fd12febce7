//! Reads a part of one binary value, without the rest of its page.

use std::ops::Range;

use bytes::{Buf, Bytes};
use tarn_runtime::Result;

use super::FragmentReader;
use super::page::{Header, malformed, present_rows};
use super::page_table::{Leaf, PIECE_BYTES};
use crate::schema::Column;

const LENGTH_BYTES: usize = size_of::<u32>();

pub struct StoredBlob {
    page: PageParts,
    /// Where the value lies in its page.
    value: Range<usize>,
}

struct PageParts {
    reader: FragmentReader,
    leaf: usize,
    page: usize,
    length: usize,
    /// The page's first piece: its header, its levels and, unless they are large, all of its values.
    start: Bytes,
}

impl StoredBlob {
    /// Small values may be packed, and can then only be read whole.
    pub fn can_be_opened(reader: &FragmentReader, column: &Column) -> bool {
        let leaves = &reader.page_table.leaves[reader.page_table.leaves_of(column.id)];
        !leaves.iter().any(Leaf::is_packed)
    }

    /// `None` if the value is null.
    pub async fn open(reader: FragmentReader, column: &Column, row: usize) -> Result<Option<Self>> {
        let Some(leaf) = reader.page_table.leaves_of(column.id).next() else {
            return Ok(None);
        };
        let pages = &reader.page_table.leaves[leaf];
        let page = pages.page_of(row);
        let (row, bytes) = (row - pages.rows(page).start, pages.bytes(page));
        let length = (bytes.end - bytes.start) as usize;
        let mut page = PageParts {
            reader,
            leaf,
            page,
            length,
            start: Bytes::new(),
        };
        page.start = page.read(0..length.min(PIECE_BYTES)).await?;

        let body_start = length
            .checked_sub(Header::parse(&page.start)?.body_bytes)
            .ok_or_else(malformed)?;
        let mut value = body_start..body_start;
        let mut levels = None;
        if column.field.is_nullable() {
            value = page.prefixed_at(body_start).await?;
            levels = Some(page.read(value.clone()).await?);
        }
        let present = present_rows(levels.as_deref(), row + 1)?;
        if !present[row] {
            return Ok(None);
        }
        for _ in 0..present.iter().filter(|is_present| **is_present).count() {
            value = page.prefixed_at(value.end).await?;
        }
        Ok(Some(Self { page, value }))
    }

    pub fn size(&self) -> usize {
        self.value.len()
    }

    /// `range` lies within the value.
    pub async fn read(&self, range: Range<usize>) -> Result<Bytes> {
        self.page
            .read(self.value.start + range.start..self.value.start + range.end)
            .await
    }
}

impl PageParts {
    async fn prefixed_at(&self, offset: usize) -> Result<Range<usize>> {
        let start = offset + LENGTH_BYTES;
        Ok(start..start + self.read(offset..start).await?.get_u32_le() as usize)
    }

    async fn read(&self, range: Range<usize>) -> Result<Bytes> {
        if range.end <= self.start.len() {
            return Ok(self.start.slice(range));
        }
        if range.end > self.length {
            return Err(self.reader.object.name_in(malformed()));
        }
        let (object, leaf) = (
            &self.reader.object,
            &self.reader.page_table.leaves[self.leaf],
        );
        let first_piece = range.start / PIECE_BYTES;
        let pieces =
            first_piece * PIECE_BYTES..self.length.min(range.end.next_multiple_of(PIECE_BYTES));
        let name = leaf.bytes(self.page).start;
        let stored = Range {
            start: name + pieces.start as u64,
            end: name + pieces.end as u64,
        };
        let bytes = object
            .read_ranges(&[stored])
            .await?
            .pop()
            .unwrap_or_default();
        leaf.verify(self.page, first_piece, &bytes)
            .map_err(|error| object.name_in(error))?;
        Ok(bytes.slice(range.start - pieces.start..range.end - pieces.start))
    }
}
