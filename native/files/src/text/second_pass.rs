//! Reads a file whose columns are settled, into arrays.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::FieldRef;
use tarn_runtime::{Error, Result};

use super::convert::{self, Style};
use super::dialect::Dialect;
use super::value::{Chunk, Value};
use super::{ColumnKey, Emit, TextFile, max_chunk_rows, parse};
use crate::FileOptions;
use crate::source::Pass;

struct Wanted {
    key: ColumnKey,
    field: FieldRef,
    style: Style,
    is_omitted: bool,
}

/// Some columns, and how many rows they have.
type Part = (Vec<(FieldRef, ArrayRef)>, usize);

impl TextFile {
    pub fn read(
        &self,
        pass: &Arc<Pass>,
        fields: &[FieldRef],
        options: &FileOptions,
        emit: Emit,
    ) -> Result<()> {
        let wanted = self
            .columns
            .iter()
            .zip(fields)
            .map(|(column, field)| Wanted {
                key: column.key.clone(),
                field: field.clone(),
                style: column.style,
                is_omitted: column.is_omitted,
            });
        let (wanted, dialect): (Vec<Wanted>, _) = (wanted.collect(), self.dialect.clone());
        let convert = move |chunk: &Chunk, _| convert_chunk(chunk, dialect.as_deref(), &wanted);
        let emit_all = |parts: Vec<Part>| {
            parts
                .into_iter()
                .try_for_each(|(columns, rows)| emit(columns, rows))
        };
        parse(
            pass,
            self.dialect.clone(),
            max_chunk_rows(fields),
            options,
            convert,
            emit_all,
        )
    }
}

/// One part for each set of columns that some rows leave out.
fn convert_chunk(chunk: &Chunk, dialect: Option<&Dialect>, wanted: &[Wanted]) -> Result<Vec<Part>> {
    let rows = chunk.lines.len();
    let by_key: HashMap<_, _> = ColumnKey::all(chunk, dialect)
        .into_iter()
        .zip(&chunk.columns)
        .collect();
    let values_of = |column: &Wanted| match by_key.get(&column.key) {
        Some(cells) => cells.in_all_rows(rows),
        None => vec![&Value::Absent; rows],
    };
    let values: Vec<Vec<&Value>> = wanted.iter().map(values_of).collect();

    let convert_part = |(omitted, rows): (Vec<usize>, Vec<usize>)| {
        let build = |(at, Wanted { field, style, .. }): (usize, &Wanted)| {
            let values: Vec<&Value> = rows.iter().map(|row| values[at][*row]).collect();
            let misfit = |(at, problem): convert::Misfit| {
                Error::invalid(format_args!(
                    "line {}, column {:?}: {problem}",
                    chunk.lines[rows[at]],
                    field.name()
                ))
            };
            Ok((
                field.clone(),
                convert::build(&values, field, *style).map_err(misfit)?,
            ))
        };
        let kept = wanted
            .iter()
            .enumerate()
            .filter(|(at, _)| omitted.binary_search(at).is_err());
        Ok((kept.map(build).collect::<Result<_>>()?, rows.len()))
    };
    by_omissions(&values, wanted, rows)
        .into_iter()
        .map(convert_part)
        .collect()
}

/// The rows, by the positions of the columns that they leave out.
fn by_omissions(
    values: &[Vec<&Value>],
    wanted: &[Wanted],
    rows: usize,
) -> BTreeMap<Vec<usize>, Vec<usize>> {
    let optional: Vec<usize> = (0..wanted.len())
        .filter(|at| wanted[*at].is_omitted)
        .collect();
    if optional.is_empty() {
        return (rows > 0)
            .then(|| (Vec::new(), (0..rows).collect()))
            .into_iter()
            .collect();
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    let omitted_in = |row: usize| {
        optional
            .iter()
            .copied()
            .filter(move |at| matches!(values[*at][row], Value::Absent))
    };
    (0..rows).for_each(|row| {
        groups
            .entry(omitted_in(row).collect())
            .or_default()
            .push(row)
    });
    groups
}
