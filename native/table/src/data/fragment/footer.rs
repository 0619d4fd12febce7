//! The Parquet footer, by which other programs read a fragment.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::Encoding;
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::page_index::PageIndexBuilder;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, OffsetIndexBuilder, ParquetMetaDataBuilder,
    ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::TrackedWrite;
use parquet::schema::types::ColumnDescPtr;

use crate::format::LeafPages;

/// What the footer says of a leaf, beside what the page table does.
pub struct Chunk {
    pub description: ColumnDescPtr,
    pub statistics: Option<Statistics>,
    /// Nulls and list elements count too.
    pub values: u64,
    pub uncompressed_bytes: u64,
}

/// The offset index and the footer, for a file that has `offset` bytes before them.
pub fn encode(
    file: FileMetaData,
    chunks: Vec<Chunk>,
    leaves: &[LeafPages],
    offset: u64,
) -> ParquetResult<Vec<u8>> {
    let mut index = PageIndexBuilder::new(1, chunks.len());
    let mut columns = Vec::new();
    for (at, (chunk, leaf)) in chunks.into_iter().zip(leaves).enumerate() {
        index.try_put_offset_index(offset_index(leaf), 0, at)?;
        columns.push(describe(chunk, leaf)?);
    }
    let row_group = RowGroupMetaData::builder(file.schema_descr_ptr())
        .set_num_rows(file.num_rows())
        .set_total_byte_size(
            columns
                .iter()
                .map(ColumnChunkMetaData::uncompressed_size)
                .sum(),
        )
        .set_file_offset(leaves[0].offset as i64)
        .set_ordinal(0)
        .set_column_metadata(columns)
        .build()?;
    let metadata = ParquetMetaDataBuilder::new(file)
        .set_row_groups(vec![row_group])
        .set_page_index(Some(Arc::new(index.build())))
        .build();

    // The writer learns its offset only by counting bytes, so it first gets as many as the file has.
    let mut tail = Tail {
        unwanted: offset,
        kept: Vec::new(),
    };
    let mut counted = TrackedWrite::new(&mut tail);
    static FILLING: [u8; 64 << 10] = [0; _];
    for start in (0..offset).step_by(FILLING.len()) {
        counted.write_all(&FILLING[..FILLING.len().min((offset - start) as usize)])?;
    }
    ParquetMetaDataWriter::new_with_tracked(counted, &metadata).finish()?;
    Ok(tail.kept)
}

fn describe(chunk: Chunk, leaf: &LeafPages) -> ParquetResult<ColumnChunkMetaData> {
    let mut encodings = vec![Encoding::PLAIN, Encoding::RLE];
    let mut builder = ColumnChunkMetaData::builder(chunk.description)
        .set_compression(leaf.codec().into())
        .set_num_values(chunk.values as i64)
        .set_total_compressed_size(leaf.lengths.iter().copied().map(i64::from).sum())
        .set_total_uncompressed_size(chunk.uncompressed_bytes as i64)
        .set_data_page_offset(leaf.offset as i64);
    if leaf.has_dictionary {
        encodings.push(Encoding::RLE_DICTIONARY);
        builder = builder
            .set_dictionary_page_offset(Some(leaf.offset as i64))
            .set_data_page_offset(leaf.offset as i64 + i64::from(leaf.lengths[0]));
    }
    if let Some(statistics) = chunk.statistics {
        builder = builder.set_statistics(statistics);
    }
    builder.set_encodings(encodings).build()
}

fn offset_index(leaf: &LeafPages) -> OffsetIndexMetaData {
    let (mut index, mut offset) = (OffsetIndexBuilder::new(), leaf.offset as i64);
    for (&length, &rows) in leaf.lengths.iter().zip(&leaf.rows) {
        // A dictionary's page has no rows.
        if rows > 0 {
            index.append_offset_and_size(offset, length as i32);
            index.append_row_count(rows.into());
        }
        offset += i64::from(length);
    }
    index.build()
}

/// Keeps what is written after the first bytes.
struct Tail {
    unwanted: u64,
    kept: Vec<u8>,
}

impl Write for Tail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let skipped = self.unwanted.min(bytes.len() as u64);
        self.unwanted -= skipped;
        self.kept.extend_from_slice(&bytes[skipped as usize..]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
