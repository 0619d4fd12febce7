//! How a column is laid out in Parquet.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::{
    ArrowSchemaConverter, FieldLevels, ProjectionMask, parquet_to_arrow_field_levels,
};
use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};
use tarn_runtime::Result;

/// How one top-level column lies in Parquet.
pub struct Layout {
    pub shape: Shape,
    pub levels: FieldLevels,
    /// Of a file with this column alone and no rows, which the general decoder insists on.
    pub metadata: ParquetMetaData,
}

/// The common shapes are decoded without the general machinery, which takes microseconds to set up and
/// walks two levels for each element of a vector.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Numbers, or fixed-size lists of them, whose bytes are the same in Arrow and Parquet.
    Dense {
        row_bytes: usize,
    },
    /// Strings and binary values.
    Bytes,
    General,
}

impl Layout {
    pub fn of(field: &FieldRef) -> Result<Self, ParquetError> {
        let arrow = Schema::new([field.clone()]);
        let parquet = ArrowSchemaConverter::new().convert(&arrow)?;
        let levels =
            parquet_to_arrow_field_levels(&parquet, ProjectionMask::all(), Some(arrow.fields()))?;
        let file = FileMetaData::new(1, 0, None, None, Arc::new(parquet), None);
        Ok(Self {
            shape: Shape::of(field.data_type()),
            levels,
            metadata: ParquetMetaData::new(file, Vec::new()),
        })
    }

    pub fn leaves(&self) -> &[ColumnDescPtr] {
        SchemaDescriptor::columns(self.metadata.file_metadata().schema_descr())
    }
}

impl Shape {
    fn of(data_type: &DataType) -> Self {
        use DataType::*;
        let row_bytes = match data_type {
            Utf8 | LargeUtf8 | Binary | LargeBinary => return Self::Bytes,
            FixedSizeList(item, size) => {
                number_bytes(item.data_type()).map(|width| width * *size as usize)
            }
            other => number_bytes(other),
        };
        row_bytes.map_or(Self::General, |row_bytes| Self::Dense { row_bytes })
    }
}

/// For a number whose bytes are the same in Arrow and Parquet, how many they are.
pub fn number_bytes(number: &DataType) -> Option<usize> {
    use DataType::*;
    match number {
        Int32 | Int64 | UInt32 | UInt64 | Float16 | Float32 | Float64 | Date32 | Timestamp(..) => {
            number.primitive_width()
        }
        _ => None,
    }
}

/// The field with Parquet's units of time, at every depth.
pub fn in_parquet_units(field: &FieldRef) -> FieldRef {
    use DataType::*;
    let data_type = match field.data_type() {
        Timestamp(TimeUnit::Second, zone) => Timestamp(TimeUnit::Millisecond, zone.clone()),
        Time32(TimeUnit::Second) => Time32(TimeUnit::Millisecond),
        Date64 => Date32,
        List(item) => List(in_parquet_units(item)),
        LargeList(item) => LargeList(in_parquet_units(item)),
        FixedSizeList(item, size) => FixedSizeList(in_parquet_units(item), *size),
        Map(entries, sorted) => Map(in_parquet_units(entries), *sorted),
        Struct(fields) => Struct(fields.iter().map(in_parquet_units).collect()),
        _ => return field.clone(),
    };
    if data_type == *field.data_type() {
        return field.clone();
    }
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
