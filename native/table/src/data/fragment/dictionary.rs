//! Parquet's dictionary encoding. A leaf's first page has each distinct value once, and its other pages have indexes.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use ahash::RandomState;
use bytes::Bytes;
use parquet::basic::Type;
use parquet::schema::types::ColumnDescriptor;
use tarn_runtime::Result;
use tarn_store::Weigh;

use super::codec::MAX_ZSTD_BYTES;
use super::hybrid;
use super::page::{Page, malformed, take_prefixed};
use super::page_table::PIECE_BYTES;
use super::plain::PlainPage;

/// The first lookup in a fragment reads all of it, and the cache keeps it.
const MAX_DICTIONARY_BYTES: usize = MAX_ZSTD_BYTES;
/// Nulls take no room, so a page's size alone doesn't bound what decoding it takes.
const MAX_PAGE_VALUES: u32 = 1 << 20;
/// If nearly all of so many values differ, the leaf has too many for a dictionary.
const TRIAL_VALUES: usize = 16 << 10;

/// `None` if each value follows its own length.
fn value_bytes(leaf: &ColumnDescriptor) -> Option<usize> {
    match leaf.physical_type() {
        Type::INT32 | Type::FLOAT => Some(4),
        Type::INT64 | Type::DOUBLE => Some(8),
        Type::FIXED_LEN_BYTE_ARRAY => Some(leaf.type_length().max(1) as usize),
        Type::BYTE_ARRAY | Type::BOOLEAN | Type::INT96 => None,
    }
}

/// Each value with the length in front of it.
fn prefixed(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let start = rest;
        take_prefixed(&mut rest).ok()?;
        Some(&start[..start.len() - rest.len()])
    })
}

/// The dictionary's page, and then the same pages with indexes for values. `None` where that can't pay.
pub fn encode(leaf: &ColumnDescriptor, pages: &[PlainPage]) -> Option<Vec<PlainPage>> {
    let is_large = |page: &PlainPage| page.bytes() > PIECE_BYTES || page.values > MAX_PAGE_VALUES;
    if leaf.physical_type() == Type::BOOLEAN || pages.iter().any(is_large) {
        return None;
    }
    match value_bytes(leaf) {
        Some(4) => encode_values(pages, |values| values.as_chunks::<4>().0.iter().copied()),
        Some(8) => encode_values(pages, |values| values.as_chunks::<8>().0.iter().copied()),
        Some(bytes) => encode_values(pages, |values| values.chunks_exact(bytes)),
        None => encode_values(pages, prefixed),
    }
}

fn encode_values<'a, Value, Values>(
    pages: &'a [PlainPage],
    split: impl Fn(&'a [u8]) -> Values,
) -> Option<Vec<PlainPage>>
where
    Value: AsRef<[u8]> + Copy + Eq + Hash,
    Values: Iterator<Item = Value>,
{
    let mut known = HashMap::<Value, u32, RandomState>::default();
    let (mut distinct, mut indexes, mut seen) = (Vec::new(), Vec::new(), 0);
    let mut encoded = vec![PlainPage::default()];
    for page in pages {
        indexes.clear();
        for value in split(&page.back) {
            let next = known.len() as u32;
            indexes.push(*known.entry(value).or_insert_with(|| {
                distinct.extend_from_slice(value.as_ref());
                next
            }));
        }
        seen += indexes.len();
        let are_all_new = seen >= TRIAL_VALUES && 20 * known.len() > 19 * seen;
        if are_all_new || distinct.len() > MAX_DICTIONARY_BYTES {
            return None;
        }
        let width = hybrid::width_of(indexes.iter().copied().fold(1, u32::max));
        let mut body = vec![width as u8];
        hybrid::encode(&indexes, width, &mut body);
        encoded.push(PlainPage {
            front: Bytes::copy_from_slice(&page.front),
            back: body.into(),
            ..*page
        });
    }
    encoded[0].values = known.len() as u32;
    encoded[0].back = distinct.into();
    (!known.is_empty()).then_some(encoded)
}

/// A dictionary's page, ready to look values up in.
pub struct Dictionary {
    values: Vec<u8>,
    /// Where each value ends, if their sizes differ.
    ends: Vec<u32>,
}

impl Dictionary {
    pub fn new(leaf: &ColumnDescriptor, values: &[u8]) -> Self {
        let add_up = |end: &mut u32, value: &[u8]| {
            *end += value.len() as u32;
            Some(*end)
        };
        let ends = match value_bytes(leaf) {
            Some(_) => Vec::new(),
            None => prefixed(values).scan(0, add_up).collect(),
        };
        Self {
            values: values.to_vec(),
            ends,
        }
    }

    /// The page with values in place of its indexes.
    pub fn expand(&self, leaf: &ColumnDescriptor, page: Page) -> Result<Page> {
        if page.values > MAX_PAGE_VALUES {
            return Err(malformed());
        }
        let (levels, encoded) = page.split(leaf)?;
        let mut count = page.values as usize;
        if let Some(levels) = levels {
            let present = leaf.max_def_level() as u32;
            let levels = hybrid::decode(levels, hybrid::width_of(present), count)?;
            count = levels.iter().filter(|level| **level == present).count();
        }
        let (width, indexes) = encoded.split_first().ok_or_else(malformed)?;
        let indexes = hybrid::decode(indexes, (*width).into(), count)?;

        let mut body = Vec::with_capacity(2 * super::page::PAGE_BYTES);
        body.extend_from_slice(&page.body[..page.body.len() - encoded.len()]);
        let appended = match value_bytes(leaf) {
            Some(4) => self.append_numbers::<4>(&indexes, &mut body),
            Some(8) => self.append_numbers::<8>(&indexes, &mut body),
            Some(bytes) => {
                self.append(&indexes, &mut body, |at| Some(at * bytes..(at + 1) * bytes))
            }
            None => self.append(&indexes, &mut body, |at| {
                let end = *self.ends.get(at)?;
                let start = at.checked_sub(1).map_or(0, |before| self.ends[before]);
                Some(start as usize..end as usize)
            }),
        };
        appended.ok_or_else(malformed)?;
        Ok(Page {
            body: body.into(),
            ..page
        })
    }

    fn append_numbers<const BYTES: usize>(
        &self,
        indexes: &[u32],
        body: &mut Vec<u8>,
    ) -> Option<()> {
        let (numbers, start) = (self.values.as_chunks::<BYTES>().0, body.len());
        let end = start + indexes.len() * BYTES;
        if end > PIECE_BYTES {
            return None;
        }
        body.resize(end, 0);
        for (slot, index) in body[start..].as_chunks_mut().0.iter_mut().zip(indexes) {
            *slot = *numbers.get(*index as usize)?;
        }
        Some(())
    }

    fn append(
        &self,
        indexes: &[u32],
        body: &mut Vec<u8>,
        place_of: impl Fn(usize) -> Option<Range<usize>>,
    ) -> Option<()> {
        for index in indexes {
            body.extend_from_slice(self.values.get(place_of(*index as usize)?)?);
            if body.len() > PIECE_BYTES {
                return None;
            }
        }
        Some(())
    }
}

impl Weigh for Dictionary {
    fn heap_bytes(&self) -> usize {
        self.values.len() + size_of_val(self.ends.as_slice())
    }
}
