use std::sync::Arc;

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
use tarn_store::Extent;

use super::dense;
use super::layout::Shape;
use super::page::PAGE_BYTES;
use super::page_table::piece_checksums;
use crate::format::{LeafPages, PageTable};
use crate::schema::{Column, TableSchema};

/// The writer looks at a page's size after this many values.
const VALUES_BETWEEN_CHECKS: usize = 256;

/// Encodes batches of the schema as one Parquet file. Gives its bytes, and its page table's extent.
pub fn encode(
    schema: &TableSchema,
    batches: &[RecordBatch],
    expected_bytes: usize,
) -> Result<(Bytes, Extent)> {
    encode_file(schema, batches, expected_bytes)
        .map_err(|error| Error::invalid(error).context("cannot write Parquet"))
}

fn encode_file(
    schema: &TableSchema,
    batches: &[RecordBatch],
    expected_bytes: usize,
) -> ParquetResult<(Bytes, Extent)> {
    let arrow = Arc::new(with_field_ids(schema));
    let parquet = ArrowSchemaConverter::new().convert(&arrow)?;
    let sink = Vec::with_capacity(expected_bytes + expected_bytes / 8);
    let (mut file, factory) =
        ArrowWriter::try_new(sink, arrow, Some(properties(&parquet, schema.key_column())))?
            .into_serialized_writer()?;

    let mut writers = factory.create_column_writers(0)?.into_iter().zip(parquet.columns().iter().cloned());
    let mut row_group = file.next_row_group()?;
    let mut leaves = Vec::new();
    for (position, column) in schema.all.columns.iter().enumerate() {
        let layout = column.layout().map_err(|error| ParquetError::External(error.into()))?;
        let arrays: Vec<&ArrayRef> = batches.iter().map(|batch| batch.column(position)).collect();
        let writers = writers.by_ref().take(layout.leaves().len()).collect();
        leaves.extend(write_column(column, layout.shape, &arrays, writers, &mut row_group)?);
    }
    let row_group = row_group.close()?;

    file.flush()?;
    for (leaf, chunk) in leaves.iter_mut().zip(row_group.columns()) {
        leaf.offset = chunk.data_page_offset() as u64;
        let mut rest = &file.inner()[leaf.offset as usize..];
        for length in &leaf.lengths {
            leaf.checksums.extend(piece_checksums(rest.split_off(..*length as usize).unwrap_or_default()));
        }
    }
    let page_table = PageTable { leaves }.encode_to_vec();
    let extent = Extent::of(file.bytes_written() as u64, &page_table);
    file.write_all(&page_table)?;
    Ok((file.into_inner()?.into(), extent))
}

fn write_column(
    column: &Column,
    shape: Shape,
    arrays: &[&ArrayRef],
    mut writers: Vec<(ArrowColumnWriter, ColumnDescPtr)>,
    row_group: &mut SerializedRowGroupWriter<'_, Vec<u8>>,
) -> ParquetResult<Vec<LeafPages>> {
    if let (Shape::Dense { row_bytes }, DataType::FixedSizeList(_, size)) = (shape, column.field.data_type())
        && let Some(vectors) = dense::vector_bytes(arrays, row_bytes)
    {
        let (chunk, close) = dense::write_vectors(&vectors, *size as usize, row_bytes, writers[0].1.clone())?;
        let pages = pages_of(column, &close);
        return row_group.append_column(&chunk, close).map(|()| vec![pages]);
    }
    for array in arrays {
        for ((writer, _), leaf) in writers.iter_mut().zip(compute_leaves(&column.field, array)?) {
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
    let pages = close.offset_index.as_ref().map_or(&[][..], |index| index.page_locations());
    let ends = pages.iter().skip(1).map(|page| page.first_row_index).chain([close.rows_written as i64]);
    LeafPages {
        field_id: column.id,
        snappy: close.metadata.compression() == Compression::SNAPPY,
        lengths: pages.iter().map(|page| page.compressed_page_size as u32).collect(),
        rows: pages.iter().zip(ends).map(|(page, end)| (end - page.first_row_index) as u32).collect(),
        ..Default::default()
    }
}

fn with_field_ids(schema: &TableSchema) -> Schema {
    let fields = schema.all.columns.iter().map(|column| {
        let mut field = column.field.as_ref().clone();
        field.metadata_mut().insert(PARQUET_FIELD_ID_META_KEY.to_owned(), column.id.to_string());
        field
    });
    Schema::new_with_metadata(fields.collect::<Vec<_>>(), schema.all.arrow.metadata().clone())
}

fn properties(schema: &SchemaDescriptor, key: Option<&Field>) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_encoding(parquet::basic::Encoding::PLAIN)
        .set_data_page_size_limit(PAGE_BYTES)
        .set_write_batch_size(VALUES_BETWEEN_CHECKS)
        .set_statistics_enabled(EnabledStatistics::Chunk);
    for leaf in schema.columns().iter().filter(|leaf| leaf.physical_type() == Type::BYTE_ARRAY) {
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
            _ => properties.set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None),
        };
    }
    properties.build()
}
