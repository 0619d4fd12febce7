//! Plain rows may each give other columns. What one leaves out is null in a new row, and unchanged in a merge.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::{FieldRef, Schema, SchemaRef};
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
    let build = |(names, rows): (&BTreeSet<&str>, &Vec<&Value>)| {
        build_rows(rows.iter().copied(), &named_columns(names, schema)?)
    };
    let is_in_all = |field: &&FieldRef| {
        shapes
            .keys()
            .all(|names| names.contains(field.name().as_str()))
    };
    Ok(Batches {
        schema: Arc::new(Schema::new(
            schema
                .fields()
                .iter()
                .filter(is_in_all)
                .cloned()
                .collect::<Vec<_>>(),
        )),
        stream: stream::iter(shapes.iter().map(build).collect::<Result<Vec<_>>>()?)
            .map(Ok)
            .boxed(),
    })
}

/// One row, with just the columns that it gives.
pub fn build_given(row: &Value, schema: &SchemaRef) -> Result<RecordBatch> {
    build_rows([row], &named_columns(&row.names().collect(), schema)?)
}

fn named_columns(names: &BTreeSet<&str>, schema: &Schema) -> Result<SchemaRef> {
    if let Some(name) = names
        .iter()
        .find(|name| schema.column_with_name(name).is_none())
    {
        let known = schema.fields().iter().map(|field| field.name().as_str());
        return Err(ErrorKind::SchemaMismatch.error(unknown_name("column", name, known)));
    }
    let named = schema
        .fields()
        .iter()
        .filter(|field| names.contains(field.name().as_str()));
    Ok(Arc::new(Schema::new(named.cloned().collect::<Vec<_>>())))
}
