//! Small writes: `put`, `remove` and `edit`. Each is a transaction on a few keys, perhaps with conditions.
//!
//! The edits that wait in one process form a group (`editor.rs`). They are played in order on the newest known version
//! (`plan.rs`), and all that succeed go into one manifest (`round.rs`), which holds their rows itself (`data/tail.rs`).

mod editor;
mod plan;
mod round;

use arrow::array::RecordBatch;

use super::Changes;
use crate::expr::Sql;
use crate::schema::{Key, batch_bytes};

pub use editor::Editor;

/// All or nothing. Its conditions are about the rows as they were before it, and its changes are made in order.
pub struct Edit(pub Vec<EditStep<RecordBatch>>);

/// A `Row` has some of the table's columns.
pub enum EditStep<Row> {
    /// The key has a row, which passes the filter.
    Expect(Key, Sql),
    ExpectAbsent(Key),
    /// Inserts the row, or sets the columns that it has.
    Put(Row),
    /// Sets columns of a row that must be there.
    Set(Key, Row),
    Remove(Key),
}

#[derive(Clone, Copy)]
pub struct Edited {
    pub changes: Changes,
    /// The number of the tail that the commit has begun, if it has. Only one edit of a group is told.
    pub new_tail: Option<u64>,
}

impl<Row> EditStep<Row> {
    pub fn convert<New, Failure>(
        &self,
        convert: impl Fn(&Row) -> Result<New, Failure>,
    ) -> Result<EditStep<New>, Failure> {
        Ok(match self {
            Self::Expect(key, filter) => EditStep::Expect(key.clone(), filter.clone()),
            Self::ExpectAbsent(key) => EditStep::ExpectAbsent(key.clone()),
            Self::Put(row) => EditStep::Put(convert(row)?),
            Self::Set(key, row) => EditStep::Set(key.clone(), convert(row)?),
            Self::Remove(key) => EditStep::Remove(key.clone()),
        })
    }
}

impl Edit {
    /// About what it takes in memory, once each row has been filled up to at least `row_bytes`.
    fn bytes(&self, row_bytes: usize) -> usize {
        const STEP_BYTES: usize = 256;
        let of_step = |step: &EditStep<RecordBatch>| match step {
            EditStep::Put(row) | EditStep::Set(_, row) => {
                batch_bytes(row) + row_bytes * row.num_rows() + STEP_BYTES * row.num_columns()
            }
            EditStep::Expect(_, filter) => STEP_BYTES + filter.text.len(),
            EditStep::ExpectAbsent(_) | EditStep::Remove(_) => STEP_BYTES,
        };
        STEP_BYTES + self.0.iter().map(of_step).sum::<usize>()
    }
}
