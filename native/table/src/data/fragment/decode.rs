//! Turns pages into an array of some of their rows. Row ranges are sorted, disjoint and not empty.

use std::collections::VecDeque;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, GenericByteArray, NullBufferBuilder};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{concat, filter};
use arrow::datatypes::{
    ArrowNativeType, BinaryType, ByteArrayType, DataType, LargeBinaryType, LargeUtf8Type, Utf8Type,
};
use parquet::arrow::arrow_reader::{
    ParquetRecordBatchReader, RowGroups, RowSelection, RowSelector,
};
use parquet::basic::Encoding;
use parquet::column::page::{Page as ParquetPage, PageIterator, PageMetadata, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::schema::types::ColumnDescriptor;
use tarn_runtime::{Error, Result};

use super::page::{Page, malformed, present_rows, take_prefixed};
use super::{dense, time_units};
use crate::schema::{Column, Layout, Shape};

/// `leaves` has, for each leaf of the column, the pages that hold the rows.
pub fn decode(column: &Column, leaves: &[Vec<Page>], rows: &[Range<usize>]) -> Result<ArrayRef> {
    let (layout, data_type) = (column.layout()?, column.field.data_type());
    let (leaf, pages) = (&layout.leaves()[0], &leaves[0]);
    match (layout.shape, data_type) {
        (Shape::Bytes, DataType::Utf8) => read_bytes::<Utf8Type>(leaf, pages, rows),
        (Shape::Bytes, DataType::LargeUtf8) => read_bytes::<LargeUtf8Type>(leaf, pages, rows),
        (Shape::Bytes, DataType::Binary) => read_bytes::<BinaryType>(leaf, pages, rows),
        (Shape::Bytes, _) => read_bytes::<LargeBinaryType>(leaf, pages, rows),
        (Shape::Dense { row_bytes }, _) => {
            match dense::read(data_type, leaf, row_bytes, pages, rows)? {
                Some(array) => Ok(array),
                None => read_general(layout, leaves, rows),
            }
        }
        (Shape::General, _) => read_general(layout, leaves, rows),
    }
}

/// Like [`decode`], for a column whose times were converted when it was written.
pub fn decode_from_parquet_units(
    column: &Column,
    leaves: &[Vec<Page>],
    rows: &[Range<usize>],
) -> Result<ArrayRef> {
    let stored = column
        .in_parquet_units()
        .ok_or_else(malformed)?
        .layout()?
        .leaves();
    let descriptions = stored.iter().zip(column.layout()?.leaves());
    let converted = leaves
        .iter()
        .zip(descriptions)
        .map(|(pages, (stored, wanted))| {
            pages
                .iter()
                .map(|page| time_units::convert_back(page, stored, wanted))
                .collect()
        });
    decode(column, &converted.collect::<Result<Vec<_>>>()?, rows)
}

fn covering(pages: &[Page], rows: Range<usize>) -> &[Page] {
    let first = pages.partition_point(|page| page.end_row() <= rows.start);
    &pages[first..pages.partition_point(|page| page.first_row < rows.end)]
}

/// Each part of each range that lies in one page, counted from that page's first row.
pub fn overlaps<'a>(
    pages: &'a [Page],
    rows: &'a [Range<usize>],
) -> impl Iterator<Item = (&'a Page, Range<usize>)> {
    rows.iter().flat_map(|rows| {
        let within = |page: &Page| {
            rows.start.saturating_sub(page.first_row)..page.rows.min(rows.end - page.first_row)
        };
        covering(pages, rows.clone())
            .iter()
            .map(move |page| (page, within(page)))
    })
}

fn read_bytes<T: ByteArrayType>(
    leaf: &ColumnDescriptor,
    pages: &[Page],
    rows: &[Range<usize>],
) -> Result<ArrayRef> {
    let count: usize = rows.iter().map(Range::len).sum();
    let share =
        |(page, wanted): (&Page, Range<usize>)| page.body.len() * wanted.len() / page.rows.max(1);
    let mut bytes = Vec::with_capacity(overlaps(pages, rows).map(share).sum());
    let mut offsets = Vec::with_capacity(count + 1);
    offsets.push(T::Offset::default());
    let mut nulls = NullBufferBuilder::new(count);
    for (page, wanted) in overlaps(pages, rows) {
        let (levels, mut values) = page.split(leaf)?;
        for (row, is_present) in present_rows(levels, wanted.end)?.into_iter().enumerate() {
            let value = if is_present {
                take_prefixed(&mut values)?
            } else {
                &[]
            };
            if row >= wanted.start {
                bytes.extend_from_slice(value);
                let too_much =
                    || Error::invalid("the rows hold over 2 GiB in one column; ask for fewer");
                offsets.push(T::Offset::from_usize(bytes.len()).ok_or_else(too_much)?);
                nulls.append(is_present);
            }
        }
    }
    let array = GenericByteArray::<T>::try_new(
        OffsetBuffer::new(offsets.into()),
        bytes.into(),
        nulls.finish(),
    );
    Ok(Arc::new(array.map_err(Error::corrupt)?))
}

/// Decodes with the parquet crate, once for each span of rows whose pages are all at hand.
fn read_general(layout: &Layout, leaves: &[Vec<Page>], rows: &[Range<usize>]) -> Result<ArrayRef> {
    let bridged = |before: &Range<usize>, after: &Range<usize>| {
        let adjoin = |pair: &[Page]| pair[0].end_row() == pair[1].first_row;
        leaves.iter().all(|pages| {
            covering(pages, before.end - 1..after.start + 1)
                .windows(2)
                .all(adjoin)
        })
    };
    let mut parts = Vec::new();
    for ranges in rows.chunk_by(bridged) {
        let span = ranges[0].start..ranges[ranges.len() - 1].end;
        // The parquet crate panics on some malformed pages.
        let whole = catch_unwind(AssertUnwindSafe(|| read_span(layout, leaves, span.clone())))
            .unwrap_or(Ok(None));
        let whole = whole.map_err(Error::corrupt)?.ok_or_else(malformed)?;
        if ranges.len() == 1 {
            parts.push(whole);
        } else {
            let mut wanted = vec![false; span.len()];
            ranges
                .iter()
                .for_each(|rows| wanted[rows.start - span.start..rows.end - span.start].fill(true));
            parts.push(filter(&whole, &BooleanArray::from(wanted)).map_err(Error::corrupt)?);
        }
    }
    concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>()).map_err(Error::invalid)
}

fn read_span(
    layout: &Layout,
    leaves: &[Vec<Page>],
    rows: Range<usize>,
) -> ParquetResult<Option<ArrayRef>> {
    let selection = RowSelection::from(vec![
        RowSelector::skip(rows.start),
        RowSelector::select(rows.len()),
    ]);
    let span = Span {
        layout,
        leaves,
        rows: rows.clone(),
    };
    let mut reader = ParquetRecordBatchReader::try_new_with_row_groups(
        &layout.levels,
        &span,
        rows.len(),
        Some(selection),
    )?;
    let batch = reader
        .next()
        .transpose()?
        .filter(|batch| batch.num_rows() == rows.len());
    Ok(batch.map(|batch| batch.column(0).clone()))
}

/// Shows some pages to the parquet crate as if they were a file that ends with them.
struct Span<'a> {
    layout: &'a Layout,
    leaves: &'a [Vec<Page>],
    rows: Range<usize>,
}

impl RowGroups for Span<'_> {
    fn num_rows(&self) -> usize {
        self.rows.end
    }

    fn column_chunks(&self, leaf: usize) -> ParquetResult<Box<dyn PageIterator>> {
        let pages = covering(&self.leaves[leaf], self.rows.clone());
        let rows_before = pages.first().map_or(0, |page| page.first_row);
        Ok(Box::new(OneChunk(Some(Pages {
            rows_before,
            pages: pages.iter().cloned().collect(),
        }))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::empty())
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.layout.metadata
    }
}

struct OneChunk(Option<Pages>);

impl PageIterator for OneChunk {}

impl Iterator for OneChunk {
    type Item = ParquetResult<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

struct Pages {
    /// All earlier pages appear as one, which can only be skipped.
    rows_before: usize,
    pages: VecDeque<Page>,
}

impl Iterator for Pages {
    type Item = ParquetResult<ParquetPage>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> ParquetResult<Option<ParquetPage>> {
        if self.rows_before > 0 {
            return Err(parquet::errors::ParquetError::General(
                "a page that was not fetched is needed".to_owned(),
            ));
        }
        Ok(self.pages.pop_front().map(|page| ParquetPage::DataPage {
            buf: page.body,
            num_values: page.values,
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        }))
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        let rows = if self.rows_before > 0 {
            Some(self.rows_before)
        } else {
            self.pages.front().map(|page| page.rows)
        };
        Ok(rows.map(|rows| PageMetadata {
            num_rows: Some(rows),
            num_levels: None,
            is_dict: false,
        }))
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        if std::mem::take(&mut self.rows_before) == 0 {
            self.pages.pop_front();
        }
        Ok(())
    }
}
