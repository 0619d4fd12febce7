use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::take;
use futures::TryStreamExt;
use tarn_runtime::{Error, Result};

use super::{Change, Changes};
use crate::Table;
use crate::batch::{batch_bytes, take_fitting};
use crate::filter::{Formula, Sql};
use crate::row_set::RowSet;
use crate::scan::BaseScan;
use crate::schema::{Column, Projection, TableSchema};
use crate::stage::Stager;

/// A large value is copied into this many bytes of rows at a time.
const PIECE_BYTES: usize = 4 << 20;

pub struct Update {
    /// One row, with the columns that get the same value everywhere.
    pub values: RecordBatch,
    /// Columns whose value is worked out from the row as it was.
    pub formulas: Vec<(String, Sql)>,
    /// `None` for all rows.
    pub filter: Option<Sql>,
}

/// An update, bound to a schema.
struct Assignments<'a> {
    schema: &'a TableSchema,
    values: RecordBatch,
    formulas: Vec<(&'a Arc<Column>, Formula)>,
}

impl Table {
    pub async fn update(&self, update: &Update) -> Result<Changes> {
        self.transact_anew(|start, scratch| async move {
            let assignments = Assignments::bind(update, &start.schema)?;
            let filter = start.filter(update.filter.as_ref())?;
            let mut windows =
                BaseScan { filter, ..BaseScan::of(&start, assignments.needed()) }.windows(&self.state);
            let (mut stager, mut removed) =
                (Stager::new(&self.state, &scratch, &start.schema), RowSet::default());
            let piece_rows = PIECE_BYTES.div_ceil(batch_bytes(&assignments.values).max(1));
            while let Some(mut window) = windows.try_next().await? {
                removed.add_all(window.row_ids());
                while window.rows.num_rows() > 0 {
                    let piece = take_fitting(&mut window.rows, piece_rows, usize::MAX);
                    stager.push(&assignments.apply(&piece)?).await?;
                }
            }
            let mut change = Change { removed, ..Change::checked_against(&start, stager.finish().await?) };
            if start.schema.key().is_ok_and(|(key, _)| assignments.sets(&start.schema.all.columns[key])) {
                change.checked.clear();
            } else {
                change.only_updates = true;
            }
            let changes = change.commit(&self.state, &start, &scratch, "update").await?;
            Ok(changes.with_updated(changes.deleted))
        })
        .await
    }
}

impl<'a> Assignments<'a> {
    fn bind(update: &Update, schema: &'a TableSchema) -> Result<Self> {
        let mut bound = Self { schema, values: schema.conform_some(&update.values)?, formulas: Vec::new() };
        for (name, sql) in &update.formulas {
            let column = schema.column(name)?;
            if bound.sets(column) {
                return Err(Error::invalid(format_args!("column {name:?} is set twice")));
            }
            bound.formulas.push((
                column,
                Formula::parse(sql, schema, column.field.data_type()).map_err(blame(column))?,
            ));
        }
        if bound.values.num_columns() + bound.formulas.len() == 0 {
            return Err(Error::invalid("an update needs a column to set"));
        }
        // A formula of the wrong type is an error even where no row passes.
        schema.conform(&bound.apply(&RecordBatch::new_empty(bound.needed().arrow))?).map(|_| bound)
    }

    fn sets(&self, column: &Column) -> bool {
        self.values.column_by_name(column.field.name()).is_some()
            || self.formulas.iter().any(|(set, _)| set.id == column.id)
    }

    fn needed(&self) -> Projection {
        let is_read = |column: &Column| self.formulas.iter().any(|(_, formula)| formula.columns.has(column));
        self.schema.columns_where(|column| !self.sets(column) || is_read(column))
    }

    /// `old` has the needed columns.
    fn apply(&self, old: &RecordBatch) -> Result<RecordBatch> {
        let values = |column: &Arc<Column>| -> Result<ArrayRef> {
            if let Some((_, formula)) = self.formulas.iter().find(|(set, _)| set.id == column.id) {
                return formula.values(&formula.columns.pick(&[old])?).map_err(blame(column));
            }
            match self.values.column_by_name(column.field.name()) {
                Some(value) => {
                    take(value, &UInt32Array::from_value(0, old.num_rows()), None).map_err(Error::invalid)
                }
                None => Ok(old[column.field.name().as_str()].clone()),
            }
        };
        let named = self.schema.all.columns.iter().map(|column| Ok((column.field.name(), values(column)?)));
        RecordBatch::try_from_iter(named.collect::<Result<Vec<_>>>()?).map_err(Error::internal)
    }
}

fn blame(column: &Column) -> impl Fn(Error) -> Error {
    |error| error.context(format_args!("column {:?}", column.field.name()))
}
