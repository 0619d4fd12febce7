//! Reads some rows of some columns from one fragment: it fetches their pages, and then decodes them.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{RecordBatch, new_null_array};
use bytes::Bytes;
use futures::future::try_join_all;
use tarn_runtime::Result;
use tarn_store::{Extent, Folder, Object, Slot};

use super::decode::{decode, decode_from_parquet_units};
use super::page::Page;
use super::page_table::{PIECE_BYTES, PageTable};
use crate::format::{FileKind, Fragment, Statistics, ZonePointer};
use crate::schema::Projection;

#[derive(Clone, Copy, PartialEq)]
pub enum Caching {
    /// Each page is looked for in the session's caches, and kept there.
    Pages,
    /// Runs of pages go through the second tier alone.
    Spans,
    None,
}

#[derive(Clone)]
pub struct FragmentReader {
    pub(super) first_row_id: u64,
    pub rows: usize,
    pub(super) object: Object,
    pub(super) page_table: Arc<PageTable>,
}

/// Pages as they came from the store. Decoding is apart from fetching, so that it can run elsewhere.
pub struct Fetched {
    reader: FragmentReader,
    columns: Projection,
    rows: Vec<Range<usize>>,
    /// Column by column, leaf by leaf.
    wanted: Vec<PageNumber>,
    stored: Vec<Bytes>,
}

#[derive(Clone, Copy, PartialEq)]
struct PageNumber {
    leaf: usize,
    page: usize,
}

impl FragmentReader {
    pub async fn open(table: &Folder, fragment: &Fragment) -> Result<Self> {
        let object = FileKind::Fragment.object(table, fragment.file.id);
        let page_table = object
            .cached(fragment.file.head, |bytes| {
                PageTable::decode(&bytes, fragment)
            })
            .await?;
        Ok(Self {
            first_row_id: fragment.first_row_id,
            rows: fragment.rows as usize,
            object,
            page_table,
        })
    }

    /// The bounds in each zone, of those of the columns that have any.
    pub async fn zones(&self, columns: &Projection) -> Result<Vec<Arc<Statistics>>> {
        let is_wanted = |zones: &&ZonePointer| {
            columns
                .columns
                .iter()
                .any(|column| column.id == zones.field_id)
        };
        let extents: Vec<_> = self
            .page_table
            .zones
            .iter()
            .filter(is_wanted)
            .map(|zones| zones.extent)
            .collect();
        self.object
            .cached_extents(&extents, |_, bytes| Statistics::parse(bytes))
            .await
    }

    /// Reads all of the file, the columns that have since been dropped and the footer included.
    pub async fn verify(&self, fragment: &Fragment) -> Result<()> {
        const PAGES_AT_ONCE: usize = 1024;
        let blame = |error| self.object.name_in(error);
        for leaf in &self.page_table.leaves {
            let pages: Vec<usize> = (0..=leaf.page_of(self.rows.saturating_sub(1))).collect();
            for pages in pages.chunks(PAGES_AT_ONCE) {
                let ranges: Vec<_> = pages.iter().map(|&page| leaf.bytes(page)).collect();
                for (&page, bytes) in pages.iter().zip(self.object.read_ranges(&ranges).await?) {
                    leaf.verify_whole(page, &bytes).map_err(blame)?;
                }
            }
        }
        let offset = fragment.file.head.range().end;
        let length = fragment.file.size_bytes.saturating_sub(offset);
        let rest = [
            Extent::of(0, b"PAR1"),
            Extent {
                offset,
                length,
                checksum: fragment.footer_checksum,
            },
        ];
        self.object
            .verify(
                self.page_table
                    .zones
                    .iter()
                    .map(|zones| zones.extent)
                    .chain(rest)
                    .collect(),
            )
            .await
    }

    /// What the columns take in the file.
    pub fn stored_bytes(&self, columns: &Projection) -> u64 {
        self.leaves(columns)
            .map(|leaf| self.page_table.leaves[leaf].total_bytes())
            .sum()
    }

    /// Fetches the pages of `rows`, which are sorted, disjoint and not empty, in one trip.
    pub async fn fetch(
        self,
        columns: Projection,
        rows: Vec<Range<usize>>,
        caching: Caching,
    ) -> Result<Fetched> {
        let leaves = &self.page_table.leaves;
        let mut wanted = Vec::new();
        for leaf in self.leaves(&columns) {
            for rows in &rows {
                let pages = leaves[leaf].page_of(rows.start)..=leaves[leaf].page_of(rows.end - 1);
                wanted.extend(pages.map(|page| PageNumber { leaf, page }));
            }
        }
        wanted.dedup();
        let ranges: Vec<Range<u64>> = wanted
            .iter()
            .map(|number| leaves[number.leaf].bytes(number.page))
            .collect();

        // A few large blobs would push everything else out of the cache.
        let is_small = |range: &Range<u64>| range.end - range.start <= 16 * PIECE_BYTES as u64;
        let stored = if caching == Caching::Pages && ranges.iter().all(is_small) {
            let slots: Vec<_> = ranges
                .into_iter()
                .map(|range| (range.clone(), Slot(range.start, range.end)))
                .collect();
            let keep = |index: usize, bytes: &[u8]| {
                leaves[wanted[index].leaf]
                    .verify_whole(wanted[index].page, bytes)
                    .map(|()| Bytes::copy_from_slice(bytes))
            };
            self.object
                .cached_ranges(&slots, keep)
                .await?
                .into_iter()
                .map(Arc::unwrap_or_clone)
                .collect()
        } else if caching != Caching::None && self.object.has_second_tier() {
            let runs = wanted.chunk_by(|a, b| a.leaf == b.leaf && a.page + 1 == b.page);
            Box::pin(try_join_all(runs.map(|run| self.fetch_run(run))))
                .await?
                .concat()
        } else {
            self.object.read_ranges(&ranges).await?
        };
        Ok(Fetched {
            reader: self,
            columns,
            rows,
            wanted,
            stored,
        })
    }

    async fn fetch_run(&self, run: &[PageNumber]) -> Result<Vec<Bytes>> {
        let leaf = &self.page_table.leaves[run[0].leaf];
        let span = leaf.bytes(run[0].page).start..leaf.bytes(run[run.len() - 1].page).end;
        let split = |bytes: &Bytes| {
            let mut rest = bytes.clone();
            let page = |&PageNumber { page, .. }: &PageNumber| {
                let stored = rest.split_to(leaf.length(page).min(rest.len()));
                leaf.verify_whole(page, &stored).map(|()| stored)
            };
            run.iter().map(page).collect()
        };
        self.object
            .tiered(
                Slot(span.start, span.end),
                self.object.read_span(span),
                split,
            )
            .await
    }

    fn leaves(&self, columns: &Projection) -> impl Iterator<Item = usize> {
        columns
            .columns
            .iter()
            .flat_map(|column| self.page_table.leaves_of(column.id))
    }
}

impl Fetched {
    pub fn bytes(&self) -> usize {
        self.stored.iter().map(Bytes::len).sum()
    }

    pub fn decode(self) -> Result<RecordBatch> {
        let Self {
            reader,
            columns,
            rows,
            wanted,
            stored,
        } = self;
        let count = rows.iter().map(Range::len).sum();
        let mut fetched = wanted.into_iter().zip(stored).peekable();
        let mut open_leaf = |number: usize| {
            let leaf = &reader.page_table.leaves[number];
            let pages = std::iter::from_fn(|| fetched.next_if(|(next, _)| next.leaf == number));
            let open = |(PageNumber { page, .. }, stored): (PageNumber, Bytes)| {
                leaf.verify_whole(page, &stored)?;
                Page::open(
                    stored,
                    leaf.snappy,
                    leaf.rows(page).start,
                    leaf.rows(page).len(),
                )
            };
            pages.map(open).collect::<Result<Vec<Page>>>()
        };
        let arrays = columns.columns.iter().map(|column| {
            let numbers = reader.page_table.leaves_of(column.id);
            let leaves = numbers
                .clone()
                .map(&mut open_leaf)
                .collect::<Result<Vec<_>>>()?;
            if leaves.is_empty() {
                Ok(new_null_array(column.field.data_type(), count))
            } else if reader.page_table.leaves[numbers.start].in_parquet_units {
                decode_from_parquet_units(column, &leaves, &rows)
            } else {
                decode(column, &leaves, &rows)
            }
        });
        let batch = arrays
            .collect::<Result<_>>()
            .and_then(|arrays| columns.batch(arrays, count));
        batch.map_err(|error| reader.object.name_in(error))
    }
}
