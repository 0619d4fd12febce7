//! Encodes rows as one Parquet file, with a page table and statistics in the gap before its footer.

use std::sync::Arc;

use crate::schema::batch_bytes;
use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use bytes::Bytes;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, compute_leaves};
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter, PARQUET_FIELD_ID_META_KEY};
use parquet::basic::{Compression, LogicalType, Type};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedRowGroupWriter;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};
use prost::Message;
use tarn_runtime::{Error, Result};
use tarn_store::{Extent, checksum};

use super::page::PAGE_BYTES;
use super::page_table::piece_checksums;
use super::statistics::{self, ZONE_ROWS};
use super::{dense, time_units};
use crate::data::RowSet;
use crate::format::{File, Fragment, Id, LeafPages, PageTable, Statistics, ZonePointer};
use crate::schema::{Column, Shape, TableSchema};

/// The writer looks at a page's size after this many values.
const VALUES_BETWEEN_CHECKS: usize = 256;

/// The bounds of this many fields go into the fragment's entry, and so into manifests.
const LISTED_FIELDS: usize = 16;

/// Encodes batches of the schema as one Parquet file. Gives its bytes, and its entry but for the file's id.
pub fn encode(
    schema: &TableSchema,
    batches: &[RecordBatch],
    row_ids: &RowSet,
) -> Result<(Bytes, Fragment)> {
    let (rows, first_row_id) = (row_ids.0.len(), row_ids.0.min().unwrap_or(0));
    let fragment = Fragment {
        first_row_id,
        rows: rows as u32,
        skipped_ids: row_ids
            .0
            .max()
            .map_or(0, |last| last + 1 - first_row_id - rows),
        value_bytes: batches.iter().map(batch_bytes).sum::<usize>() as u64,
        schema_revision: schema.file_revision(),
        features: schema.features().0,
        ..Default::default()
    };
    let row_ids = if fragment.skipped_ids > 0 {
        row_ids.encode()?
    } else {
        Vec::new()
    };
    encode_file(schema, batches, fragment, row_ids)
        .map_err(|error| Error::invalid(error).context("cannot write Parquet"))
}

/// A column's values, in the type that the file gives them.
struct FileColumn<'a> {
    column: &'a Column,
    arrays: Vec<ArrayRef>,
    in_parquet_units: bool,
}

impl<'a> FileColumn<'a> {
    /// Times that Parquet's units can't hold stay as they are. No value is ever changed or refused.
    fn of(column: &'a Column, batches: &[RecordBatch], position: usize) -> Self {
        let arrays: Vec<ArrayRef> = batches
            .iter()
            .map(|batch| batch.column(position).clone())
            .collect();
        let converted = column.in_parquet_units().and_then(|column| {
            let arrays = arrays
                .iter()
                .map(|array| time_units::convert(array, column.field.data_type()));
            Some(Self {
                column,
                arrays: arrays.collect::<Option<_>>()?,
                in_parquet_units: true,
            })
        });
        converted.unwrap_or(Self {
            column,
            arrays,
            in_parquet_units: false,
        })
    }
}

fn encode_file(
    schema: &TableSchema,
    batches: &[RecordBatch],
    mut fragment: Fragment,
    row_ids: Vec<u8>,
) -> ParquetResult<(Bytes, Fragment)> {
    let expected_bytes = fragment.value_bytes as usize;
    let columns = schema.all.columns.iter().enumerate();
    let columns: Vec<_> = columns
        .map(|(position, column)| FileColumn::of(column, batches, position))
        .collect();
    fragment.has_bare_times = columns
        .iter()
        .any(|stored| stored.column.in_parquet_units().is_some());
    let arrow = Arc::new(with_field_ids(&columns, schema));
    let parquet = ArrowSchemaConverter::new().convert(&arrow)?;
    let sink = Vec::with_capacity(expected_bytes + expected_bytes / 8);
    let (mut file, factory) =
        ArrowWriter::try_new(sink, arrow, Some(properties(&parquet, schema.key_column())))?
            .into_serialized_writer()?;

    let mut writers = factory
        .create_column_writers(0)?
        .into_iter()
        .zip(parquet.columns().iter().cloned());
    let mut row_group = file.next_row_group()?;
    let mut leaves = Vec::new();
    for FileColumn {
        column,
        arrays,
        in_parquet_units,
    } in columns
    {
        let layout = column
            .layout()
            .map_err(|error| ParquetError::External(error.into()))?;
        let writers = writers.by_ref().take(layout.leaves().len()).collect();
        let written = write_column(column, layout.shape, &arrays, writers, &mut row_group)?;
        leaves.extend(written.into_iter().map(|leaf| LeafPages {
            in_parquet_units,
            ..leaf
        }));
    }
    let row_group = row_group.close()?;

    file.flush()?;
    for (leaf, chunk) in leaves.iter_mut().zip(row_group.columns()) {
        leaf.offset = chunk.data_page_offset() as u64;
        let mut rest = &file.inner()[leaf.offset as usize..];
        for length in &leaf.lengths {
            leaf.checksums.extend(piece_checksums(
                rest.split_off(..*length as usize).unwrap_or_default(),
            ));
        }
    }
    let mut append = |bytes: Vec<u8>| {
        let extent = Extent::of(file.bytes_written() as u64, &bytes);
        file.write_all(&bytes).map(|()| extent)
    };
    let (mut zones, mut overall) = (Vec::new(), Statistics::default());
    for (position, column) in schema.all.columns.iter().enumerate() {
        let statistics = statistics::of_column(column.id, batches, position)?;
        let listed = statistics
            .fields
            .iter()
            .take(LISTED_FIELDS - overall.fields.len());
        overall.fields.extend(listed.map(statistics::joined));
        if fragment.rows as usize > ZONE_ROWS && !statistics.fields.is_empty() {
            zones.push(ZonePointer {
                field_id: column.id,
                extent: append(statistics.encode_to_vec())?,
            });
        }
    }
    let head = append(
        PageTable {
            leaves,
            row_ids,
            zones,
        }
        .encode_to_vec(),
    )?;

    let content = Bytes::from(file.into_inner()?);
    fragment.file = File {
        id: Id::default(),
        size_bytes: content.len() as u64,
        head,
    };
    fragment.footer_checksum = checksum(&content[head.range().end as usize..]);
    fragment.statistics = overall.encode_to_vec().into();
    Ok((content, fragment))
}

fn write_column(
    column: &Column,
    shape: Shape,
    arrays: &[ArrayRef],
    mut writers: Vec<(ArrowColumnWriter, ColumnDescPtr)>,
    row_group: &mut SerializedRowGroupWriter<'_, Vec<u8>>,
) -> ParquetResult<Vec<LeafPages>> {
    if let (Shape::Dense { row_bytes }, DataType::FixedSizeList(_, size)) =
        (shape, column.field.data_type())
        && let Some(vectors) = dense::vector_bytes(arrays, row_bytes)
    {
        let (chunk, close) =
            dense::write_vectors(&vectors, *size as usize, row_bytes, writers[0].1.clone())?;
        let pages = pages_of(column, &close);
        return row_group.append_column(&chunk, close).map(|()| vec![pages]);
    }
    for array in arrays {
        for ((writer, _), leaf) in writers
            .iter_mut()
            .zip(compute_leaves(&column.field, array)?)
        {
            writer.write(&leaf)?;
        }
    }
    let append = |(writer, _): (ArrowColumnWriter, _)| {
        let chunk = writer.close()?;
        let pages = pages_of(column, chunk.close());
        chunk.append_to_row_group(row_group).map(|()| pages)
    };
    writers.into_iter().map(append).collect()
}

/// Leaves out the offset and the checksums, which are known once the chunk is in the file.
fn pages_of(column: &Column, close: &ColumnCloseResult) -> LeafPages {
    let pages = close
        .offset_index
        .as_ref()
        .map_or(&[][..], |index| index.page_locations());
    let ends = pages
        .iter()
        .skip(1)
        .map(|page| page.first_row_index)
        .chain([close.rows_written as i64]);
    LeafPages {
        field_id: column.id,
        snappy: close.metadata.compression() == Compression::SNAPPY,
        lengths: pages
            .iter()
            .map(|page| page.compressed_page_size as u32)
            .collect(),
        rows: pages
            .iter()
            .zip(ends)
            .map(|(page, end)| (end - page.first_row_index) as u32)
            .collect(),
        ..Default::default()
    }
}

fn with_field_ids(columns: &[FileColumn], schema: &TableSchema) -> Schema {
    let fields = columns.iter().map(|FileColumn { column, .. }| {
        let mut field = column.field.as_ref().clone();
        field
            .metadata_mut()
            .insert(PARQUET_FIELD_ID_META_KEY.to_owned(), column.id.to_string());
        field
    });
    Schema::new_with_metadata(
        fields.collect::<Vec<_>>(),
        schema.all.arrow.metadata().clone(),
    )
}

fn properties(schema: &SchemaDescriptor, key: Option<&Field>) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_encoding(parquet::basic::Encoding::PLAIN)
        .set_data_page_size_limit(PAGE_BYTES)
        .set_write_batch_size(VALUES_BETWEEN_CHECKS)
        .set_statistics_enabled(EnabledStatistics::Chunk);
    for leaf in schema
        .columns()
        .iter()
        .filter(|leaf| leaf.physical_type() == Type::BYTE_ARRAY)
    {
        properties = match leaf.logical_type_ref() {
            // A search fetches a page of keys for each result, and would spend a sixth of its time unpacking them.
            Some(LogicalType::String)
                if key.is_some_and(|key| leaf.path().parts() == [key.name().as_str()]) =>
            {
                properties
            }
            Some(LogicalType::String) => {
                properties.set_column_compression(leaf.path().clone(), Compression::SNAPPY)
            }
            // The least and greatest blob tell nobody anything, and finding them copies each.
            _ => properties
                .set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None),
        };
    }
    properties.build()
}
