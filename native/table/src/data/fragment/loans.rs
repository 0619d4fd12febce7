//! A row that changes is written anew, but its large values are not. The new row **borrows** each from the file that
//! has it, the **lender**, and its own file has a blank in that place. This module is the writer's side of that, and
//! `borrowed.rs` the reader's.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, make_array, new_null_array};
use arrow::compute::interleave;
use arrow::datatypes::DataType;
use tarn_runtime::{Error, Result};

use crate::format::{BorrowedValue, Fragment, Id, Lender};
use crate::schema::{Column, Projection, TableLayout, TableSchema};

/// Which large values of the rows that are written anew are to be borrowed.
#[derive(Clone, Default)]
pub struct Borrowing {
    pub(super) field_ids: Vec<u32>,
    /// If it is set, values in other files are copied.
    lenders: Option<Arc<HashSet<Id>>>,
}

impl Borrowing {
    /// For the columns that keep their values.
    pub fn of(schema: &TableSchema, is_kept: impl Fn(&Column) -> bool) -> Self {
        use DataType::{Binary, LargeBinary, LargeUtf8, Utf8};
        let can_borrow = |column: &&Arc<Column>| {
            matches!(
                column.field.data_type(),
                Binary | LargeBinary | Utf8 | LargeUtf8
            ) && Some(column.id) != schema.stored.key_field_id
                && schema.layout != TableLayout::Format1
                && is_kept(column)
        };
        let columns = schema.all.columns.iter().filter(can_borrow);
        Self {
            field_ids: columns.map(|column| column.id).collect(),
            lenders: None,
        }
    }

    pub fn only_from(self, lenders: HashSet<Id>) -> Self {
        Self {
            lenders: Some(Arc::new(lenders)),
            ..self
        }
    }

    /// Leaves out the columns that someone needs to see, such as those of a filter.
    pub fn without<'a>(&self, needed: impl IntoIterator<Item = &'a Projection>) -> Self {
        let mut rest = self.clone();
        for column in needed.into_iter().flat_map(|needed| needed.columns.iter()) {
            rest.field_ids.retain(|field_id| *field_id != column.id);
        }
        rest
    }

    pub fn is_off(&self) -> bool {
        self.field_ids.is_empty()
            || self
                .lenders
                .as_ref()
                .is_some_and(|lenders| lenders.is_empty())
    }

    /// A file of the tail is replaced by the next edit, and so can't lend.
    pub(super) fn accepts(&self, lender: &Fragment) -> bool {
        !lender.file.is_held()
            && self
                .lenders
                .as_ref()
                .is_none_or(|lenders| lenders.contains(&lender.file.id))
    }
}

/// One borrowed value.
#[derive(Clone)]
pub struct Loan {
    pub row: usize,
    pub field_id: u32,
    pub(super) lender: Arc<Fragment>,
    pub(super) lender_row: u32,
    pub(super) bytes: u64,
}

/// What the rows of one batch borrow, in the order of the rows.
#[derive(Clone, Default)]
pub struct Loans(pub Vec<Loan>);

impl Loans {
    pub fn bytes(&self) -> usize {
        self.0
            .iter()
            .map(|loan| loan.bytes as usize)
            .fold(0, usize::saturating_add)
    }

    /// Those of one row, as if it were the first.
    pub fn of_row(&self, row: usize) -> Self {
        let from = &self.0[self.0.partition_point(|loan| loan.row < row)..];
        let own = from.iter().take_while(|loan| loan.row == row);
        Self(
            own.map(|loan| Loan {
                row: 0,
                ..loan.clone()
            })
            .collect(),
        )
    }

    /// Takes those of the first rows, as a batch is cut in two.
    pub fn take_front(&mut self, rows: usize) -> Self {
        let front = self
            .0
            .drain(..self.0.partition_point(|loan| loan.row < rows))
            .collect();
        self.0.iter_mut().for_each(|loan| loan.row -= rows);
        Self(front)
    }

    /// Adds those of a batch that is put after the first `rows` rows.
    pub fn append(&mut self, rows: usize, later: Self) {
        self.0.extend(later.0.into_iter().map(|loan| Loan {
            row: rows + loan.row,
            ..loan
        }));
    }

    /// How many of the first rows borrow no more than this, and at least one.
    pub(super) fn rows_within(&self, bytes: usize) -> usize {
        let mut total = 0u64;
        let too_many = self.0.iter().find(|loan| {
            total = total.saturating_add(loan.bytes);
            total > bytes as u64
        });
        too_many.map_or(usize::MAX, |loan| loan.row.max(1))
    }

    /// Puts a blank in the place of each borrowed value, since some may have been read. `rows` has all columns.
    pub fn blank_in(&self, rows: RecordBatch, schema: &TableSchema) -> Result<RecordBatch> {
        if self.0.is_empty() {
            return Ok(rows);
        }
        let mut arrays = rows.columns().to_vec();
        for (array, column) in arrays.iter_mut().zip(schema.all.columns.iter()) {
            let mut borrowed = self
                .0
                .iter()
                .filter(|loan| loan.field_id == column.id)
                .peekable();
            if borrowed.peek().is_some() {
                let pick = |row| {
                    borrowed
                        .next_if(|loan| loan.row == row)
                        .map_or((0, row), |_| (1, 0))
                };
                let picks: Vec<_> = (0..array.len()).map(pick).collect();
                *array = interleave(&[array.as_ref(), blank(column)?.as_ref()], &picks)
                    .map_err(Error::internal)?;
            }
        }
        schema.all.batch(arrays, rows.num_rows())
    }

    /// For a fragment's entry, and for its page table.
    pub(super) fn stored(&self) -> (Vec<Lender>, Vec<BorrowedValue>) {
        let (mut lenders, mut positions, mut values) = (Vec::new(), BTreeMap::new(), Vec::new());
        for loan in &self.0 {
            let position = *positions.entry(loan.lender.file.id).or_insert_with(|| {
                lenders.push(Lender {
                    fragment: Fragment::clone(&loan.lender),
                    bytes: 0,
                });
                lenders.len() - 1
            });
            lenders[position].bytes += loan.bytes;
            values.push(BorrowedValue {
                field_id: loan.field_id,
                row: loan.row as u32,
                lender: position as u32,
                lender_row: loan.lender_row,
                bytes: loan.bytes,
            });
        }
        values.sort_by_key(|value| (value.field_id, value.row));
        (lenders, values)
    }
}

/// One null, or one empty value if the column is never null.
pub(super) fn blank(column: &Column) -> Result<ArrayRef> {
    let null = new_null_array(column.field.data_type(), 1);
    if column.field.is_nullable() {
        return Ok(null);
    }
    let empty = null.to_data().into_builder().nulls(None).build();
    empty.map(make_array).map_err(Error::corrupt)
}
