//! Cuts rows into Parquet pages that are neither compressed nor use a dictionary.
//!
//! The parquet crate does that for most columns. Vectors and large values are cut here, because their pages can then
//! point into the rows, where the crate would copy them several times.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::Buffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, FieldRef, SchemaRef};
use bytes::Bytes;
use parking_lot::Mutex;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnWriter, PageKey, PageStore, PageStoreArgs, PageStoreFactory, compute_leaves,
};
use parquet::basic::{Encoding, LogicalType, Type};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::FileMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::statistics::Statistics;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, SchemaDescriptor};

use super::dense;
use super::page::{Header, PAGE_BYTES, split_levels, write_levels};
use super::page_table::PIECE_BYTES;
use crate::schema::Column;

/// The writer looks at a page's size after this many values.
const VALUES_BETWEEN_CHECKS: usize = 256;

/// The body of a page, in two parts so that the second can point into the rows.
#[derive(Clone, Default)]
pub struct PlainPage {
    /// The levels. If the last value is large, also all that comes before its bytes.
    pub front: Bytes,
    pub back: Bytes,
    /// Nulls and list elements count too.
    pub values: u32,
    pub rows: u32,
}

impl PlainPage {
    pub fn bytes(&self) -> usize {
        self.front.len() + self.back.len()
    }
}

pub struct PlainLeaf {
    pub description: ColumnDescPtr,
    pub pages: Vec<PlainPage>,
    /// For the footer, where other programs look.
    pub statistics: Option<Statistics>,
}

/// Strings are stored as bytes too.
pub fn is_binary(leaf: &ColumnDescriptor) -> bool {
    leaf.physical_type() == Type::BYTE_ARRAY
        && leaf.logical_type_ref() != Some(&LogicalType::String)
}

/// Gives the file's schema, and its leaves in order. `arrays` has each column's values, batch by batch.
pub fn cut_into_pages(
    arrow: SchemaRef,
    parquet: SchemaDescriptor,
    columns: Vec<(&Column, Vec<ArrayRef>)>,
) -> ParquetResult<(FileMetaData, Vec<PlainLeaf>)> {
    let (file, factory) = ArrowWriter::try_new(std::io::sink(), arrow, Some(properties(&parquet)))?
        .into_serialized_writer()?;
    let written = Written(parquet.columns().iter().map(|_| Arc::default()).collect());
    let factory = factory.with_page_store_factory(Arc::new(written.clone()));
    let mut writers = factory.create_column_writers(0)?;

    let mut cut_here = vec![None; writers.len()];
    let (mut others, mut unused_writers) = (Vec::new(), writers.as_mut_slice());
    for (column, arrays) in columns {
        let layout = column
            .layout()
            .map_err(|error| ParquetError::External(error.into()))?;
        let first = cut_here.len() - unused_writers.len();
        let own = unused_writers
            .split_off_mut(..layout.leaves().len())
            .unwrap_or_default();
        let leaf = &layout.leaves()[0];
        cut_here[first] =
            dense::list_pages(&arrays, leaf).or_else(|| large_value_pages(&arrays, leaf));
        if cut_here[first].is_none() {
            others.push((&column.field, arrays.into_iter(), own));
        }
    }
    write_batch_by_batch(others)?;

    let mut leaves = Vec::new();
    for (at, (writer, pages)) in writers.into_iter().zip(cut_here).enumerate() {
        let description = parquet.column(at);
        leaves.push(match pages {
            Some(pages) => PlainLeaf {
                description,
                pages,
                statistics: None,
            },
            None => close(writer, description, &written.0[at])?,
        });
    }
    let properties = file.properties();
    let metadata = FileMetaData::new(
        properties.writer_version().as_num(),
        leaves[0]
            .pages
            .iter()
            .map(|page| i64::from(page.rows))
            .sum(),
        Some(properties.created_by().to_owned()),
        properties.key_value_metadata().cloned(),
        Arc::new(parquet),
        None,
    );
    Ok((metadata, leaves))
}

type Unwritten<'a> = (
    &'a FieldRef,
    std::vec::IntoIter<ArrayRef>,
    &'a mut [ArrowColumnWriter],
);

/// A caller's batch is freed only as a whole. In this order the rows shrink while the pages grow.
fn write_batch_by_batch(mut columns: Vec<Unwritten>) -> ParquetResult<()> {
    for _ in 0..columns.first().map_or(0, |(_, arrays, _)| arrays.len()) {
        for (field, arrays, writers) in &mut columns {
            let Some(array) = arrays.next() else { continue };
            for (writer, leaf) in writers.iter_mut().zip(compute_leaves(field, &array)?) {
                writer.write(&leaf)?;
            }
        }
    }
    Ok(())
}

fn close(
    writer: ArrowColumnWriter,
    description: ColumnDescPtr,
    bodies: &Bodies,
) -> ParquetResult<PlainLeaf> {
    let chunk = writer.close()?;
    let closed = chunk.close();
    let locations = closed
        .offset_index
        .iter()
        .flat_map(|index| index.page_locations());
    let starts = locations.map(|page| page.first_row_index);
    let ends = starts.clone().skip(1).chain([closed.rows_written as i64]);
    let page = |((values, mut body), (start, end)): ((u32, Bytes), (i64, i64))| {
        let (_, plain) = split_levels(&body, &description)
            .map_err(|error| ParquetError::External(error.into()))?;
        let front = body.split_to(body.len() - plain.len());
        Ok(PlainPage {
            front,
            back: body,
            values,
            rows: (end - start) as u32,
        })
    };
    let bodies = std::mem::take(&mut *bodies.lock());
    Ok(PlainLeaf {
        pages: bodies
            .into_iter()
            .zip(starts.zip(ends))
            .map(page)
            .collect::<ParquetResult<_>>()?,
        statistics: closed.metadata.statistics().cloned(),
        description,
    })
}

/// `None` unless these are strings or binary values, of which one is large.
fn large_value_pages(arrays: &[ArrayRef], leaf: &ColumnDescriptor) -> Option<Vec<PlainPage>> {
    let longest = |array: &ArrayRef| match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().offsets().lengths().max(),
        DataType::LargeUtf8 => array.as_string::<i64>().offsets().lengths().max(),
        DataType::Binary => array.as_binary::<i32>().offsets().lengths().max(),
        DataType::LargeBinary => array.as_binary::<i64>().offsets().lengths().max(),
        _ => None,
    };
    arrays
        .iter()
        .filter_map(longest)
        .find(|bytes| *bytes > PIECE_BYTES)?;

    let (mut pages, mut present, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let mut end_page = |present: &mut Vec<bool>, values: &mut Vec<u8>, back| {
        let mut front = Vec::new();
        if leaf.max_def_level() > 0 {
            let runs = present.chunk_by(|a, b| a == b);
            write_levels(runs.map(|run| (run[0].into(), run.len())), &mut front);
        }
        front.append(values);
        let rows = std::mem::take(present).len() as u32;
        pages.push(PlainPage {
            front: front.into(),
            back,
            values: rows,
            rows,
        });
    };
    for array in arrays {
        let array = cast(array, &DataType::LargeBinary).ok()?;
        let array = array.as_binary::<i64>();
        let all = shared_bytes(array.values());
        for value in array {
            present.push(value.is_some());
            values.extend(
                value
                    .iter()
                    .flat_map(|value| (value.len() as u32).to_le_bytes()),
            );
            let value = value.unwrap_or_default();
            if present.len() + values.len() + value.len() < PAGE_BYTES {
                values.extend_from_slice(value);
            } else {
                end_page(&mut present, &mut values, all.slice_ref(value));
            }
        }
    }
    if !present.is_empty() {
        end_page(&mut present, &mut values, Bytes::new());
    }
    Some(pages)
}

/// The same memory, without a copy.
pub fn shared_bytes(buffer: &Buffer) -> Bytes {
    struct Owner(Buffer);

    impl AsRef<[u8]> for Owner {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    Bytes::from_owner(Owner(buffer.clone()))
}

fn properties(schema: &SchemaDescriptor) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_encoding(Encoding::PLAIN)
        .set_data_page_size_limit(PAGE_BYTES)
        .set_write_batch_size(VALUES_BETWEEN_CHECKS)
        .set_statistics_enabled(EnabledStatistics::Chunk);
    // The least and greatest blob tell nobody anything, and finding them copies each.
    for leaf in schema.columns().iter().filter(|leaf| is_binary(leaf)) {
        properties =
            properties.set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None);
    }
    properties.build()
}

/// Each page's number of values, and its body.
type Bodies = Arc<Mutex<Vec<(u32, Bytes)>>>;

/// Takes the pages of each leaf from the parquet crate's writers, which otherwise give them only to a file.
#[derive(Clone, Debug)]
struct Written(Vec<Bodies>);

struct LeafStore {
    bodies: Bodies,
    /// From the header that came last. Headers and bodies come in turn.
    values: Option<u32>,
}

impl PageStoreFactory for Written {
    fn create(&self, leaf: &PageStoreArgs) -> ParquetResult<Box<dyn PageStore>> {
        Ok(Box::new(LeafStore {
            bodies: self.0[leaf.column_index()].clone(),
            values: None,
        }))
    }
}

impl PageStore for LeafStore {
    fn put(&mut self, bytes: Bytes) -> ParquetResult<PageKey> {
        match self.values.take() {
            Some(values) => self.bodies.lock().push((values, bytes)),
            None => {
                let header =
                    Header::parse(&bytes).map_err(|error| ParquetError::External(error.into()))?;
                self.values = Some(header.values);
            }
        }
        Ok(PageKey::new(0))
    }

    fn take(&mut self, _: PageKey) -> ParquetResult<Bytes> {
        Err(ParquetError::General(
            "the pages have been taken".to_owned(),
        ))
    }
}
