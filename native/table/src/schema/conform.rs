//! Brings written batches to the table's schema. Columns match by name, a nullable column may be
//! left out, and a type may differ wherever no value can change. The same goes for the fields of structs.

use arrow::array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Fields, Schema};
use tarn_files::{arrange_fields, match_by_name};
use tarn_runtime::{Error, ErrorKind, Result, type_name};

use super::{Projection, TableSchema};

impl TableSchema {
    /// Refuses input that can't fit, before any of it is read.
    pub fn admit(&self, input: &Schema) -> Result<()> {
        fit_all_fields(input.fields(), self.all.arrow.fields(), "column")
    }

    /// Like [`Self::conform`], but what is left out stays out.
    pub fn conform_some(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let given = self
            .all
            .columns
            .iter()
            .zip(self.given(batch.schema_ref())?)
            .filter(|(_, given)| *given);
        let given = Projection::of(given.map(|(column, _)| column.clone()).collect());
        let arrays = given
            .arrow
            .fields()
            .iter()
            .map(|field| convert(&batch[field.name().as_str()], field));
        given
            .batch(arrays.collect::<Result<_>>()?, batch.num_rows())
            .map_err(mismatch)
    }

    /// For each column, whether the input has it.
    pub fn given(&self, input: &Schema) -> Result<Vec<bool>> {
        Ok(
            fit_fields(input.fields(), self.all.arrow.fields(), "column")?
                .iter()
                .map(Option::is_some)
                .collect(),
        )
    }

    pub fn conform(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        self.admit(batch.schema_ref())?;
        let arrays =
            self.all
                .arrow
                .fields()
                .iter()
                .map(|field| match batch.column_by_name(field.name()) {
                    Some(array) => convert(array, field),
                    None => Ok(new_null_array(field.data_type(), batch.num_rows())),
                });
        self.all
            .batch(arrays.collect::<Result<_>>()?, batch.num_rows())
            .map_err(mismatch)
    }
}

fn convert(array: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    if !field.is_nullable() && array.logical_null_count() > 0 {
        return Err(column_mismatch(field, "can't be null"));
    }
    if array.data_type() == field.data_type() {
        return Ok(array.clone());
    }
    // Not "safe": a value that doesn't fit must be an error, and not become null.
    let options = CastOptions {
        safe: false,
        ..Default::default()
    };
    let converted = cast_with_options(
        &arrange_fields(array, field.data_type())?,
        field.data_type(),
        &options,
    );
    converted.map_err(|error| {
        column_mismatch(
            field,
            format_args!("is {}: {error}", type_name(field.data_type())),
        )
    })
}

/// For each stored field, its position among the given ones. `what` is their word in an error.
fn fit_fields(given: &Fields, stored: &Fields, what: &str) -> Result<Vec<Option<usize>>> {
    let sources = match_by_name(given, stored, what)?;
    for (source, stored) in sources.iter().zip(stored) {
        let Some(given) = source.map(|at| given[at].data_type()) else {
            continue;
        };
        let (name, stored) = (stored.name(), stored.data_type());
        if !fits(given, stored).map_err(|error| error.context(format_args!("{what} {name:?}")))? {
            let (given, stored) = (type_name(given), type_name(stored));
            return Err(mismatch(format_args!(
                "{what} {name:?} is {stored}, not {given}"
            )));
        }
    }
    Ok(sources)
}

/// Like [`fit_fields`], where what is left out becomes null.
fn fit_all_fields(given: &Fields, stored: &Fields, what: &str) -> Result<()> {
    let mut fields = stored.iter().zip(fit_fields(given, stored, what)?);
    match fields.find(|(field, source)| source.is_none() && !field.is_nullable()) {
        Some((field, _)) => Err(mismatch(format_args!(
            "{what} {:?} is missing, and can't be null",
            field.name()
        ))),
        None => Ok(()),
    }
}

/// Whether a cast either keeps each value exactly or fails. A struct that doesn't fit is an error that names the field.
fn fits(given: &DataType, stored: &DataType) -> Result<bool> {
    use DataType::*;
    Ok(match (given, stored) {
        _ if given == stored => true,
        (Null, _) => true,
        (Dictionary(_, values), _) => fits(values, stored)?,
        (RunEndEncoded(_, values), _) => fits(values.data_type(), stored)?,
        _ if given.is_integer() && (stored.is_integer() || stored.is_decimal()) => true,
        (Int8 | Int16 | UInt8 | UInt16 | Float16, Float32 | Float64) => true,
        (Int32 | UInt32 | Float32, Float64) | (Date32, Date64) => true,
        (Utf8 | LargeUtf8 | Utf8View, Utf8 | LargeUtf8) => true,
        (
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_),
            Binary | LargeBinary | FixedSizeBinary(_),
        ) => true,
        (
            Decimal32(_, from) | Decimal64(_, from) | Decimal128(_, from) | Decimal256(_, from),
            Decimal128(_, to) | Decimal256(_, to),
        ) => from <= to,
        (Timestamp(from, given_zone), Timestamp(to, zone)) => {
            from <= to && given_zone.is_some() == zone.is_some()
        }
        (FixedSizeList(from, given_size), FixedSizeList(to, size)) => {
            given_size == size && fits(from.data_type(), to.data_type())?
        }
        (
            List(from)
            | LargeList(from)
            | ListView(from)
            | LargeListView(from)
            | FixedSizeList(from, _),
            List(to) | LargeList(to) | FixedSizeList(to, _),
        ) => fits(from.data_type(), to.data_type())?,
        (Map(from, _), Map(to, _)) => match (from.data_type(), to.data_type()) {
            (Struct(from), Struct(to)) if from.len() == 2 && to.len() == 2 => {
                fits(from[0].data_type(), to[0].data_type())?
                    && fits(from[1].data_type(), to[1].data_type())?
            }
            _ => false,
        },
        (Struct(from), Struct(to)) => fit_all_fields(from, to, "field").map(|()| true)?,
        _ => false,
    })
}

fn mismatch(problem: impl std::fmt::Display) -> Error {
    ErrorKind::SchemaMismatch.error(problem)
}

fn column_mismatch(field: &Field, problem: impl std::fmt::Display) -> Error {
    ErrorKind::SchemaMismatch.error(format_args!("column {:?} {problem}", field.name()))
}
