//! Reads the values that a fragment borrows (`loans.rs`) from their lenders, and finds the values that it can lend.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::compute::interleave;
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{Error, Result};
use tarn_store::Folder;

use super::loans::blank;
use super::page_table::Leaf;
use super::{Borrowing, Caching, Fetched, FragmentReader, Loan, Loans};
use crate::format::{BorrowedValue, Fragment, Lender};
use crate::schema::{Column, Projection};

/// A value's size is known only by its page's. A page lends its values if they take this much on average,
const LARGE_VALUE_BYTES: usize = if cfg!(test) { 64 } else { 16 << 10 };
/// or if it takes this much, as one blob among nulls does.
const LARGE_PAGE_BYTES: usize = 1 << 20;
/// The loans for more rows would outweigh such a page.
const MAX_LENT_PAGE_ROWS: usize = 4096;
const PARALLEL_LENDERS: usize = 32;

/// For a reader that does not take all values from the fragment's own pages.
pub(super) struct Elsewhere {
    table: Folder,
    lenders: Vec<Lender>,
    /// The size of each value that is read as a blank, by its column's id and its row.
    skipped: BTreeMap<(u32, usize), u64>,
}

impl Elsewhere {
    pub(super) fn of(table: &Folder, fragment: &Fragment) -> Option<Arc<Self>> {
        (!fragment.lenders.is_empty()).then(|| Self::skipping(table, fragment, BTreeMap::new()))
    }

    fn skipping(
        table: &Folder,
        fragment: &Fragment,
        skipped: BTreeMap<(u32, usize), u64>,
    ) -> Arc<Self> {
        Arc::new(Self {
            table: table.clone(),
            lenders: fragment.lenders.clone(),
            skipped,
        })
    }
}

enum Place {
    Own,
    Skipped,
    Lent { lender: usize, row: usize },
}

/// Where some rows' values of one column are.
#[derive(Default)]
pub(super) struct Places {
    /// For each row.
    each: Vec<Place>,
    pub own: Vec<Range<usize>>,
    /// Each lender's rows, in order.
    lent: BTreeMap<usize, Vec<usize>>,
}

impl FragmentReader {
    /// What a copy of all the fragment's rows would borrow. What they have borrowed themselves stays with its lender.
    pub fn loans(&self, fragment: &Fragment, borrowing: &Borrowing) -> Result<Loans> {
        let own = Arc::new(fragment.bare());
        let lenders: Vec<_> = fragment
            .lenders
            .iter()
            .map(|lender| Arc::new(lender.fragment.clone()))
            .collect();
        let mut loans = Vec::new();
        for &field_id in &borrowing.field_ids {
            for value in self.borrowed(field_id) {
                let lender = lenders[self.checked_lender(value)?].clone();
                let (row, lender_row, bytes) = (value.row as usize, value.lender_row, value.bytes);
                loans.push(Loan {
                    row,
                    field_id,
                    lender,
                    lender_row,
                    bytes,
                });
            }
            let leaves = &self.page_table.leaves[self.page_table.leaves_of(field_id)];
            let large = leaves.iter().flat_map(large_values);
            for (row, bytes) in large.filter(|(row, _)| self.borrowed_at(field_id, *row).is_none())
            {
                loans.push(Loan {
                    row,
                    field_id,
                    lender: own.clone(),
                    lender_row: row as u32,
                    bytes,
                });
            }
        }
        loans.retain(|loan| borrowing.accepts(&loan.lender));
        loans.sort_by_key(|loan| loan.row);
        Ok(Loans(loans))
    }

    /// A reader that fetches none of the values which would be borrowed, and may give anything in their place.
    pub fn skipping(
        self,
        table: &Folder,
        fragment: &Fragment,
        borrowing: &Borrowing,
    ) -> Result<Self> {
        let loans = self.loans(fragment, borrowing)?.0;
        if loans.is_empty() {
            return Ok(self);
        }
        let skipped = loans
            .iter()
            .map(|loan| ((loan.field_id, loan.row), loan.bytes));
        Ok(Self {
            elsewhere: Some(Elsewhere::skipping(table, fragment, skipped.collect())),
            ..self
        })
    }

    /// The reader and the row whose own page has this row's value.
    pub async fn home_of(self, column: &Column, row: usize) -> Result<(Self, usize)> {
        match self.borrowed_at(column.id, row) {
            Some(value) => Ok((
                self.open_lender(self.checked_lender(value)?).await?,
                value.lender_row as usize,
            )),
            None => Ok((self, row)),
        }
    }

    /// What a read of the columns takes, if their own pages take `own_bytes`.
    pub(super) fn with_bytes_elsewhere(&self, columns: &Projection, own_bytes: u64) -> u64 {
        let Some(elsewhere) = &self.elsewhere else {
            return own_bytes;
        };
        let of_column = |bytes, column: &Arc<Column>| {
            let borrowed = self.borrowed(column.id).iter().map(|value| value.bytes);
            let skipped = elsewhere
                .skipped
                .range((column.id, 0)..=(column.id, usize::MAX));
            skipped.map(|(_, bytes)| *bytes).fold(
                borrowed.fold(bytes, u64::saturating_add),
                u64::saturating_sub,
            )
        };
        columns.columns.iter().fold(own_bytes, of_column)
    }

    /// `None` if all of the column's values are read from its own pages.
    pub(super) fn places(&self, field_id: u32, rows: &[Range<usize>]) -> Result<Option<Places>> {
        let Some(Elsewhere { skipped, .. }) = self.elsewhere.as_deref() else {
            return Ok(None);
        };
        if self.borrowed(field_id).is_empty()
            && skipped
                .range((field_id, 0)..=(field_id, usize::MAX))
                .next()
                .is_none()
        {
            return Ok(None);
        }
        let (mut places, mut own_rows) = (Places::default(), Vec::new());
        for row in rows.iter().cloned().flatten() {
            let place = if skipped.contains_key(&(field_id, row)) {
                Place::Skipped
            } else if let Some(value) = self.borrowed_at(field_id, row) {
                let (lender, row) = (self.checked_lender(value)?, value.lender_row as usize);
                places.lent.entry(lender).or_default().push(row);
                Place::Lent { lender, row }
            } else {
                own_rows.push(row);
                Place::Own
            };
            places.each.push(place);
        }
        places.own = as_ranges(&own_rows);
        for rows in places.lent.values_mut() {
            rows.sort_unstable();
            rows.dedup();
        }
        Ok(Some(places))
    }

    fn borrowed(&self, field_id: u32) -> &[BorrowedValue] {
        let all = &self.page_table.borrowed;
        let from = &all[all.partition_point(|value| value.field_id < field_id)..];
        &from[..from.partition_point(|value| value.field_id == field_id)]
    }

    fn borrowed_at(&self, field_id: u32, row: usize) -> Option<&BorrowedValue> {
        let values = self.borrowed(field_id);
        values.get(
            values
                .binary_search_by_key(&row, |value| value.row as usize)
                .ok()?,
        )
    }

    /// The position of the value's lender.
    fn checked_lender(&self, value: &BorrowedValue) -> Result<usize> {
        let lender = self
            .elsewhere
            .as_ref()
            .and_then(|elsewhere| elsewhere.lenders.get(value.lender as usize));
        match lender {
            Some(lender) if value.lender_row < lender.fragment.rows => Ok(value.lender as usize),
            _ => Err(self.object.name_in(Error::corrupt(
                "a value is borrowed from a row that no lender has",
            ))),
        }
    }

    async fn open_lender(&self, position: usize) -> Result<Self> {
        let elsewhere = self
            .elsewhere
            .as_ref()
            .ok_or_else(|| Error::internal("the fragment has no lenders"))?;
        Self::open(&elsewhere.table, &elsewhere.lenders[position].fragment).await
    }
}

/// The rows of the leaf's large pages, each with about the size of its value in memory.
fn large_values(leaf: &Leaf) -> impl Iterator<Item = (usize, u64)> {
    let is_large = |page: &usize| {
        let rows = leaf.rows(*page).len();
        (1..=MAX_LENT_PAGE_ROWS).contains(&rows)
            && leaf.length(*page) >= LARGE_PAGE_BYTES.min(rows * LARGE_VALUE_BYTES)
    };
    let unpacked = leaf.plain_bytes as f64 / leaf.total_bytes().max(1) as f64;
    (0..leaf.pages()).filter(is_large).flat_map(move |page| {
        let bytes = leaf.length(page) as f64 * unpacked / leaf.rows(page).len() as f64;
        leaf.rows(page)
            .map(move |row| (row, u64::from(bytes as u32)))
    })
}

fn as_ranges(rows: &[usize]) -> Vec<Range<usize>> {
    rows.chunk_by(|a, b| a + 1 == *b)
        .map(|run| run[0]..run[0] + run.len())
        .collect()
}

impl Fetched {
    /// Fetches the lenders' pages for these rows.
    pub(super) async fn add_borrowed(
        &mut self,
        columns: &Projection,
        rows: &[Range<usize>],
        caching: Caching,
    ) -> Result<()> {
        for column in columns.columns.iter() {
            let Some(places) = self.reader.places(column.id, rows)? else {
                continue;
            };
            let (reader, alone) = (&self.reader, &Projection::of(vec![column.clone()]));
            let mut fetches = Vec::new();
            for (lender, rows) in places.lent {
                let earlier = self.lent.remove(&lender);
                fetches.push(async move {
                    let mut fetched = match earlier {
                        Some(fetched) => fetched,
                        None => Self::nothing(reader.open_lender(lender).await?),
                    };
                    fetched
                        .add_own(None, alone, &as_ranges(&rows), caching)
                        .await?;
                    Result::<_>::Ok((lender, fetched))
                });
            }
            let fetched: Vec<_> = stream::iter(fetches)
                .buffer_unordered(PARALLEL_LENDERS)
                .try_collect()
                .await?;
            self.lent.extend(fetched);
        }
        Ok(())
    }

    pub(super) fn decode_from(&self, places: &Places, column: &Column) -> Result<ArrayRef> {
        let mut arrays = vec![blank(column)?, self.decode_own(column, &places.own)?];
        let mut array_of_lender = BTreeMap::new();
        for (lender, rows) in &places.lent {
            let fetched = self
                .lent
                .get(lender)
                .ok_or_else(|| Error::internal("a lender that was not fetched is needed"))?;
            array_of_lender.insert(lender, arrays.len());
            let values = fetched.decode_own(column, &as_ranges(rows));
            arrays.push(values.map_err(|error| fetched.reader.object.name_in(error))?);
        }
        let mut own_rows = 0;
        let pick = |place: &Place| match place {
            Place::Skipped => (0, 0),
            Place::Own => {
                own_rows += 1;
                (1, own_rows - 1)
            }
            Place::Lent { lender, row } => (
                array_of_lender[lender],
                places.lent[lender].partition_point(|other| other < row),
            ),
        };
        let picks: Vec<_> = places.each.iter().map(pick).collect();
        let arrays: Vec<&dyn Array> = arrays.iter().map(AsRef::as_ref).collect();
        interleave(&arrays, &picks).map_err(Error::invalid)
    }
}
