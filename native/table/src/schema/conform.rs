//! Brings written batches to the table's schema. Columns match by name, a nullable column may be
//! left out, and a type may differ wherever no value can change.

use arrow::array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Schema};
use tarn_runtime::{Error, ErrorKind, Result};

use super::{Projection, TableSchema, position};

impl TableSchema {
    /// Refuses input that can't fit, before any of it is read.
    pub fn admit(&self, input: &Schema) -> Result<()> {
        let mut left_out = self.all.arrow.fields().iter().zip(self.given(input)?).filter(|(_, given)| !given);
        match left_out.find(|(field, _)| !field.is_nullable()) {
            Some((field, _)) => Err(column_mismatch(field, "is missing, and can't be null")),
            None => Ok(()),
        }
    }

    /// Like [`Self::conform`], but what is left out stays out.
    pub fn conform_some(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let given = self.all.columns.iter().zip(self.given(batch.schema_ref())?).filter(|(_, given)| *given);
        let given = Projection::of(given.map(|(column, _)| column.clone()).collect());
        let arrays = given.arrow.fields().iter().map(|field| convert(&batch[field.name().as_str()], field));
        given.batch(arrays.collect::<Result<_>>()?, batch.num_rows()).map_err(mismatch)
    }

    /// For each column, whether the input has it.
    pub fn given(&self, input: &Schema) -> Result<Vec<bool>> {
        let mut seen = vec![false; self.all.columns.len()];
        for (at, given) in input.fields().iter().enumerate() {
            let position = match self.all.arrow.fields().get(at) {
                Some(same) if same.name() == given.name() => at,
                _ => position(self.all.arrow.fields(), given.name()).map_err(mismatch)?,
            };
            let stored = self.all.arrow.field(position);
            if std::mem::replace(&mut seen[position], true) {
                return Err(column_mismatch(stored, "is given twice"));
            }
            if !fits(given.data_type(), stored.data_type()) {
                return Err(column_mismatch(
                    stored,
                    format_args!("is {}, not {}", stored.data_type(), given.data_type()),
                ));
            }
        }
        Ok(seen)
    }

    pub fn conform(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        self.admit(batch.schema_ref())?;
        let arrays = self.all.arrow.fields().iter().map(|field| match batch.column_by_name(field.name()) {
            Some(array) => convert(array, field),
            None => Ok(new_null_array(field.data_type(), batch.num_rows())),
        });
        self.all.batch(arrays.collect::<Result<_>>()?, batch.num_rows()).map_err(mismatch)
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
    let options = CastOptions { safe: false, ..Default::default() };
    let converted = cast_with_options(array, field.data_type(), &options);
    converted.map_err(|error| column_mismatch(field, format_args!("is {}: {error}", field.data_type())))
}

/// Whether a cast either keeps each value exactly or fails.
fn fits(given: &DataType, stored: &DataType) -> bool {
    use DataType::*;
    match (given, stored) {
        _ if given == stored => true,
        (Null, _) => true,
        (Dictionary(_, values), _) => fits(values, stored),
        (RunEndEncoded(_, values), _) => fits(values.data_type(), stored),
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
            given_size == size && fits(from.data_type(), to.data_type())
        }
        (
            List(from) | LargeList(from) | ListView(from) | LargeListView(from) | FixedSizeList(from, _),
            List(to) | LargeList(to) | FixedSizeList(to, _),
        ) => fits(from.data_type(), to.data_type()),
        (Map(from, _), Map(to, _)) => match (from.data_type(), to.data_type()) {
            (Struct(from), Struct(to)) => {
                from.iter().zip(to).all(|(from, to)| fits(from.data_type(), to.data_type()))
            }
            _ => false,
        },
        (Struct(from), Struct(to)) => {
            from.len() == to.len()
                && from
                    .iter()
                    .zip(to)
                    .all(|(from, to)| from.name() == to.name() && fits(from.data_type(), to.data_type()))
        }
        _ => false,
    }
}

fn mismatch(error: Error) -> Error {
    ErrorKind::SchemaMismatch.error(error)
}

fn column_mismatch(field: &Field, problem: impl std::fmt::Display) -> Error {
    ErrorKind::SchemaMismatch.error(format_args!("column {:?} {problem}", field.name()))
}
