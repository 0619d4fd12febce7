//! Reads a Parquet file's rows without trusting its totals.
//!
//! A file counts its content four times: in the footer, in each row group, in each column chunk and in each page.
//! The pages are read to their end, a row group at a time, so that no column can slip against another. They are
//! believed if their row group or their chunks agree with them, and otherwise the file is damaged.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use parking_lot::Mutex;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::Type;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::Chunks;

const BATCH_BYTES: i64 = 4 << 20;
const MAX_BATCH_ROWS: i64 = 8192;

pub struct Rows {
    file: Chunks,
    footer: Arc<ParquetMetaData>,
    columns: FieldLevels,
    next_group: usize,
    current: Option<(Group, ParquetRecordBatchReader)>,
    rows_read: i64,
    /// The first total that proved wrong, though no row was in doubt.
    wrong_total: Option<String>,
}

impl Rows {
    pub fn new(file: &Chunks, footer: &ArrowReaderMetadata, mask: ProjectionMask) -> Result<Self> {
        Ok(Self {
            file: file.clone(),
            footer: footer.metadata().clone(),
            columns: parquet_to_arrow_field_levels(
                footer.parquet_schema(),
                mask,
                Some(footer.schema().fields()),
            )?,
            next_group: 0,
            current: None,
            rows_read: 0,
            wrong_total: None,
        })
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some((group, batches)) = &mut self.current {
                if let Some(batch) = batches.next().transpose()? {
                    group.rows_read += batch.num_rows() as i64;
                    self.rows_read += batch.num_rows() as i64;
                    return Ok(Some(batch));
                }
                let wrong_total = group.check_totals()?;
                self.wrong_total = self.wrong_total.take().or(wrong_total);
                self.current = None;
            }
            if self.next_group == self.footer.num_row_groups() {
                return Ok(None);
            }
            self.current = Some(self.open_group(self.next_group)?);
            self.next_group += 1;
        }
    }

    /// After the last batch, a total that the rows contradicted.
    pub fn wrong_total(&self) -> Option<String> {
        let (said, read) = (self.footer.file_metadata().num_rows(), self.rows_read);
        let of_footer =
            (said != read).then(|| format!("the footer says {said} rows, but there are {read}"));
        self.wrong_total.clone().or(of_footer)
    }

    fn open_group(&self, index: usize) -> Result<(Group, ParquetRecordBatchReader)> {
        let group = Group {
            file: self.file.clone(),
            footer: self.footer.clone(),
            index,
            rows_read: 0,
            values_read: Arc::default(),
        };
        let batch_rows =
            (BATCH_BYTES / row_bytes(group.described()).max(1)).clamp(1, MAX_BATCH_ROWS);
        let batches = ParquetRecordBatchReader::try_new_with_row_groups(
            &self.columns,
            &group,
            batch_rows as usize,
            None,
        )?;
        Ok((group, batches))
    }
}

/// About what a row takes once it is decoded.
fn row_bytes(group: &RowGroupMetaData) -> i64 {
    /// A dictionary hides the size of its values, unless the writer has noted it. None is larger than all together.
    const GUESSED_VALUE_BYTES: i64 = 4 << 10;
    let rows = group.num_rows().max(1);
    let per_row =
        group
            .columns()
            .iter()
            .map(|chunk| match chunk.unencoded_byte_array_data_bytes() {
                Some(bytes) => bytes.max(chunk.uncompressed_size()) / rows,
                None if chunk.column_type() == Type::BYTE_ARRAY => (chunk.uncompressed_size()
                    / rows)
                    .max(chunk.uncompressed_size().min(GUESSED_VALUE_BYTES)),
                None => {
                    chunk
                        .uncompressed_size()
                        .max(chunk.num_values().saturating_mul(4))
                        / rows
                }
            });
    per_row.fold(0, i64::saturating_add)
}

/// For each leaf column that is read, how many values its pages have held so far.
type ValueCounts = Arc<Mutex<BTreeMap<usize, i64>>>;

struct Group {
    file: Chunks,
    footer: Arc<ParquetMetaData>,
    index: usize,
    rows_read: i64,
    values_read: ValueCounts,
}

impl Group {
    fn described(&self) -> &RowGroupMetaData {
        self.footer.row_group(self.index)
    }

    /// Once all pages are read. Gives a total that is wrong, or fails if the pages may be what is wrong.
    fn check_totals(&self) -> Result<Option<String>> {
        let (number, rows_said, rows_read) =
            (self.index + 1, self.described().num_rows(), self.rows_read);
        let mut wrong_total = (rows_said != rows_read)
            .then(|| format!("row group {number} says {rows_said} rows, but has {rows_read}"));
        for (&leaf, &read) in self.values_read.lock().iter() {
            let chunk = self.described().column(leaf);
            let said = chunk.num_values();
            if said == read {
                continue;
            }
            let problem = format!(
                "in row group {number}, column {} says {said} values, but its pages have {read}",
                chunk.column_path()
            );
            // The right number of rows doesn't show that the last list has all of its items.
            let may_lack_items = read < said && chunk.column_descr().max_rep_level() > 0;
            if rows_said != rows_read || may_lack_items {
                return Err(ParquetError::General(problem));
            }
            wrong_total.get_or_insert(problem);
        }
        Ok(wrong_total)
    }
}

impl RowGroups for Group {
    fn num_rows(&self) -> usize {
        self.described().num_rows().max(0) as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let chunk = self.described().column(leaf);
        let pages =
            SerializedPageReader::new(Arc::new(self.file.clone()), chunk, self.num_rows(), None)?;
        self.values_read.lock().insert(leaf, 0);
        Ok(Box::new(OneChunk(Some(CountedPages {
            pages,
            leaf,
            counts: self.values_read.clone(),
        }))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.described()))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.footer
    }
}

struct OneChunk(Option<CountedPages>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

impl PageIterator for OneChunk {}

struct CountedPages {
    pages: SerializedPageReader<Chunks>,
    leaf: usize,
    counts: ValueCounts,
}

impl PageReader for CountedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        // The decoder would take a page without values for the end of the chunk.
        let is_empty = |page: &Page| page.is_data_page() && page.num_values() == 0;
        let page = self
            .pages
            .find(|page| !page.as_ref().is_ok_and(is_empty))
            .transpose()?;
        if let Some(page) = page.as_ref().filter(|page| page.is_data_page()) {
            *self.counts.lock().entry(self.leaf).or_default() += i64::from(page.num_values());
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}

impl Iterator for CountedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
