use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{
    DataType, Decimal256Type, Float32Type, Float64Type, Int32Type, Int64Type, ToByteSlice,
};
use tarn_table::{Error, ErrorKind, Key, Result, type_name};

use super::{SECOND_NANOS, tag, temporal};
use crate::bridge::{Encode, Reply};

/// Writes one row's value of one array.
type Column = Box<dyn Fn(usize, &mut Reply)>;

/// Writes the column names, the number of rows, and then each row's values.
impl Encode for RecordBatch {
    fn encode(self, reply: &mut Reply) -> Result<()> {
        let columns = self
            .columns()
            .iter()
            .map(column)
            .collect::<Result<Vec<_>>>()?;
        write_head(&self, self.num_rows(), reply);
        for row in 0..self.num_rows() {
            columns.iter().for_each(|write| write(row, reply));
        }
        Ok(())
    }
}

/// Some rows of a batch, encoded as if they were the whole batch.
pub struct EncodedRows(Vec<u8>);

impl Encode for EncodedRows {
    fn encode(self, reply: &mut Reply) -> Result<()> {
        reply.raw(&self.0);
        Ok(())
    }
}

/// Each piece ends with the row that takes it past `piece_bytes`.
pub fn encode_in_pieces(batch: &RecordBatch, piece_bytes: usize) -> Result<Vec<EncodedRows>> {
    let columns = batch
        .columns()
        .iter()
        .map(column)
        .collect::<Result<Vec<_>>>()?;
    let mut pieces = Vec::new();
    let mut values = Reply(Vec::new());
    let mut first_row = 0;
    for row in 0..batch.num_rows() {
        columns.iter().for_each(|write| write(row, &mut values));
        if values.0.len() >= piece_bytes || row + 1 == batch.num_rows() {
            let mut piece = Reply(Vec::new());
            write_head(batch, row + 1 - first_row, &mut piece).raw(&values.0);
            pieces.push(EncodedRows(piece.0));
            values.0.clear();
            first_row = row + 1;
        }
    }
    Ok(pieces)
}

fn write_head<'a>(batch: &RecordBatch, rows: usize, reply: &'a mut Reply) -> &'a mut Reply {
    reply.size(batch.num_columns());
    for field in batch.schema_ref().fields() {
        reply.text(field.name());
    }
    reply.size(rows)
}

fn column(array: &ArrayRef) -> Result<Column> {
    let write = values(array)?;
    Ok(match array.logical_nulls() {
        Some(nulls) => Box::new(move |row, reply| {
            if nulls.is_null(row) {
                _ = reply.byte(tag::NULL)
            } else {
                write(row, reply)
            }
        }),
        None => write,
    })
}

fn tagged<A: Clone + 'static>(
    tag: u8,
    array: &A,
    write: impl for<'a> Fn(&A, usize, &'a mut Reply) -> &'a mut Reply + 'static,
) -> Column {
    let array = array.clone();
    Box::new(move |row, reply| _ = write(&array, row, reply.byte(tag)))
}

fn values(array: &ArrayRef) -> Result<Column> {
    use DataType::*;
    let widened = |data_type| cast(array, &data_type).map_err(Error::internal);
    if let Some((tag, unit_nanos)) = temporal(array.data_type()) {
        return Ok(tagged(
            tag,
            widened(Int64)?.as_primitive::<Int64Type>(),
            move |units, row, reply| {
                let nanos = i128::from(units.value(row)) * unit_nanos;
                reply
                    .long(nanos.div_euclid(SECOND_NANOS) as i64)
                    .int(nanos.rem_euclid(SECOND_NANOS) as i32)
            },
        ));
    }
    Ok(match array.data_type() {
        Null => Box::new(|_, _| {}),
        Int8 | Int16 | UInt8 | UInt16 => values(&widened(Int32)?)?,
        UInt32 => values(&widened(Int64)?)?,
        UInt64 => values(&widened(Decimal256(20, 0))?)?,
        Float16 => values(&widened(Float32)?)?,
        Decimal128(precision, scale) => values(&widened(Decimal256(*precision, *scale))?)?,
        Boolean => tagged(tag::BOOLEAN, array.as_boolean(), |array, row, reply| {
            reply.byte(array.value(row).into())
        }),
        Int32 => tagged(
            tag::INT,
            array.as_primitive::<Int32Type>(),
            |array, row, reply| reply.int(array.value(row)),
        ),
        Int64 => tagged(
            tag::LONG,
            array.as_primitive::<Int64Type>(),
            |array, row, reply| reply.long(array.value(row)),
        ),
        Float32 => tagged(
            tag::FLOAT,
            array.as_primitive::<Float32Type>(),
            |array, row, reply| reply.raw(&array.value(row).to_le_bytes()),
        ),
        Float64 => tagged(
            tag::DOUBLE,
            array.as_primitive::<Float64Type>(),
            |array, row, reply| reply.raw(&array.value(row).to_le_bytes()),
        ),
        Decimal256(..) => tagged(
            tag::DECIMAL,
            array.as_primitive::<Decimal256Type>(),
            |array, row, reply| {
                reply
                    .int(array.scale().into())
                    .raw(&array.value(row).to_be_bytes())
            },
        ),
        Utf8 => tagged(
            tag::STRING,
            array.as_string::<i32>(),
            |array, row, reply| reply.text(array.value(row)),
        ),
        LargeUtf8 => tagged(
            tag::STRING,
            array.as_string::<i64>(),
            |array, row, reply| reply.text(array.value(row)),
        ),
        Binary => tagged(tag::BYTES, array.as_binary::<i32>(), |array, row, reply| {
            reply.bytes(array.value(row))
        }),
        LargeBinary => tagged(tag::BYTES, array.as_binary::<i64>(), |array, row, reply| {
            reply.bytes(array.value(row))
        }),
        FixedSizeBinary(_) => tagged(
            tag::BYTES,
            array.as_fixed_size_binary(),
            |array, row, reply| reply.bytes(array.value(row)),
        ),
        FixedSizeList(_, size) => {
            fixed_size_lists(array.as_fixed_size_list().values(), *size as usize)?
        }
        List(item) => values(&widened(LargeList(item.clone()))?)?,
        LargeList(_) => {
            let (offsets, items) = (
                array.as_list::<i64>().offsets().clone(),
                [column(array.as_list::<i64>().values())?],
            );
            Box::new(move |row, reply| {
                write_items(
                    tag::LIST,
                    &items,
                    offsets[row] as usize..offsets[row + 1] as usize,
                    reply,
                )
            })
        }
        Map(..) => {
            let maps = array.as_map();
            let (offsets, entries) = (
                maps.offsets().clone(),
                [column(maps.keys())?, column(maps.values())?],
            );
            Box::new(move |row, reply| {
                write_items(
                    tag::MAP,
                    &entries,
                    offsets[row] as usize..offsets[row + 1] as usize,
                    reply,
                )
            })
        }
        Struct(fields) => {
            let children = array
                .as_struct()
                .columns()
                .iter()
                .map(column)
                .collect::<Result<Vec<_>>>()?;
            tagged(tag::ROW, fields, move |fields, row, reply| {
                reply.size(fields.len());
                fields
                    .iter()
                    .zip(&children)
                    .for_each(|(field, write)| write(row, reply.text(field.name())));
                reply
            })
        }
        other => {
            return Err(
                ErrorKind::Unsupported.error(format_args!("a Row can't hold {}", type_name(other)))
            );
        }
    })
}

/// A vector of floats without nulls becomes a `float[]`.
fn fixed_size_lists(items: &ArrayRef, size: usize) -> Result<Column> {
    let is_vector = matches!(items.data_type(), DataType::Float16 | DataType::Float32);
    let floats = is_vector
        .then(|| cast(items, &DataType::Float32))
        .transpose()
        .map_err(Error::internal)?;
    let floats = floats.map(|floats| floats.as_primitive::<Float32Type>().clone());
    let items = [column(items)?];
    Ok(Box::new(move |row, reply| {
        let range = row * size..(row + 1) * size;
        match &floats {
            Some(floats)
                if floats.null_count() == 0 || range.clone().all(|item| floats.is_valid(item)) =>
            {
                reply
                    .byte(tag::FLOATS)
                    .bytes(floats.values()[range].to_byte_slice());
            }
            _ => write_items(tag::LIST, &items, range, reply),
        }
    }))
}

fn write_items(tag: u8, parts: &[Column], items: Range<usize>, reply: &mut Reply) {
    reply.byte(tag).size(items.len());
    for item in items {
        parts.iter().for_each(|write| write(item, reply));
    }
}

impl Encode for Key {
    fn encode(self, reply: &mut Reply) -> Result<()> {
        match self {
            Self::String(text) => reply.byte(tag::STRING).text(&text),
            Self::Int(number) => reply.byte(tag::LONG).long(number),
            Self::Bytes(bytes) => reply.byte(tag::BYTES).bytes(&bytes),
        };
        Ok(())
    }
}
