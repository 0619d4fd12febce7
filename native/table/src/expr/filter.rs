//! SQL conditions on rows, with SQL's rules for null. A row passes where the condition is true.

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use tarn_runtime::{Error, Result};

use super::bind::Binder;
use super::predicate::{Path, Predicate};
use super::{Bounds, Side, Sql};
use crate::schema::{KeyRange, Projection, TableSchema};

#[derive(Clone)]
pub struct Filter {
    /// What [`Self::passing`] needs.
    pub columns: Projection,
    predicate: Arc<Predicate>,
}

impl Filter {
    pub fn parse(sql: &Sql, schema: &TableSchema) -> Result<Self> {
        Self::bind(sql, Binder::new(schema, &sql.parameters)).map(|(filter, _)| filter)
    }

    pub fn parse_optional(sql: Option<&Sql>, schema: &TableSchema) -> Result<Option<Self>> {
        sql.map(|sql| Self::parse(sql, schema)).transpose()
    }

    /// A condition on two rows, whose columns are named `source.x` and `target.x`. Also gives the side of
    /// each of [`Self::columns`].
    pub fn parse_on_pair(sql: &Sql, schema: &TableSchema) -> Result<(Self, Vec<Side>)> {
        Self::bind(sql, Binder::new(schema, &sql.parameters).on_pair())
    }

    fn bind(sql: &Sql, mut binder: Binder) -> Result<(Self, Vec<Side>)> {
        let predicate = sql
            .parse(|tree| binder.condition(tree, 0))
            .map_err(|error| error.context("filter"))?;
        let (columns, sides) = binder.into_columns();
        Ok((
            Self {
                columns,
                predicate: Arc::new(predicate),
            },
            sides,
        ))
    }

    /// For each row of a batch of [`Self::columns`], whether it passes.
    pub fn passing(&self, rows: &RecordBatch) -> Result<BooleanBuffer> {
        let outcome = self
            .predicate
            .evaluate(rows)
            .map_err(|error| Error::invalid(error).context("filter"))?;
        Ok(outcome.nulls().map_or_else(
            || outcome.values().clone(),
            |known| outcome.values() & known.inner(),
        ))
    }

    /// False only if no row within the bounds can pass. `bounds_of` gets a column's id and the path to a field in it.
    pub fn may_pass(&self, bounds_of: impl Fn(u32, &[u32]) -> Option<Bounds>) -> bool {
        let bounds = |path: &Path| bounds_of(self.columns.columns[path.column].id, &path.fields);
        self.predicate.outcomes(&bounds).may_be_true
    }

    /// Ranges that hold the key of every row that passes, if the filter implies any.
    pub fn key_ranges(&self, schema: &TableSchema) -> Option<Vec<KeyRange>> {
        let key = self
            .columns
            .columns
            .iter()
            .position(|column| Some(column.id) == schema.stored.key_field_id)?;
        self.predicate.key_ranges(key, schema.key().ok()?.1)
    }
}
