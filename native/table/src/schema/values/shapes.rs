//! Plain rows may each give other columns. What one leaves out is null in a new row, and unchanged in a merge.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::{Schema, SchemaRef};
use futures::{StreamExt, stream};
use tarn_runtime::{Error, ErrorKind, Result, unknown_name};

use super::{Value, build_rows};
use crate::schema::Batches;

/// Columns of nothing but null are left for the table to fill in, since it may have just dropped one.
pub fn build_whole(rows: &[Value], schema: &SchemaRef) -> Result<RecordBatch> {
    let batch = build_rows(rows, schema)?;
    let has_values = |&column: &usize| batch.column(column).null_count() < rows.len().max(1);
    batch
        .project(
            &(0..batch.num_columns())
                .filter(has_values)
                .collect::<Vec<_>>(),
        )
        .map_err(Error::internal)
}

/// A batch for each set of columns that some rows give.
pub fn build_by_shape(rows: &[Value], schema: &SchemaRef) -> Result<Batches> {
    let mut shapes = BTreeMap::<BTreeSet<&str>, Vec<&Value>>::new();
    for alike in rows.chunk_by(|a, b| a.names().eq(b.names())) {
        shapes
            .entry(alike[0].names().collect())
            .or_default()
            .extend(alike);
    }
    if let Some(name) = shapes
        .keys()
        .flatten()
        .find(|name| schema.column_with_name(name).is_none())
    {
        let known = schema.fields().iter().map(|field| field.name().as_str());
        return Err(ErrorKind::SchemaMismatch.error(unknown_name("column", name, known)));
    }
    let columns_where = |is_wanted: &dyn Fn(&str) -> bool| {
        Arc::new(Schema::new(
            schema
                .fields()
                .iter()
                .filter(|field| is_wanted(field.name()))
                .cloned()
                .collect::<Vec<_>>(),
        ))
    };
    let build = |(names, rows): (&BTreeSet<&str>, &Vec<&Value>)| {
        build_rows(
            rows.iter().copied(),
            &columns_where(&|name| names.contains(name)),
        )
    };
    Ok(Batches {
        schema: columns_where(&|name| shapes.keys().all(|names| names.contains(name))),
        stream: stream::iter(shapes.iter().map(build).collect::<Result<Vec<_>>>()?)
            .map(Ok)
            .boxed(),
    })
}
