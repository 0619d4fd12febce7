//! Numbers and lists of numbers without nulls, whose pages are copies of Arrow's memory.

use std::ops::Range;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, make_array};
use arrow::buffer::MutableBuffer;
use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::schema::types::ColumnDescriptor;
use tarn_runtime::{Error, Result, give_way};

use super::decode::overlaps;
use super::page::{PAGE_BYTES, Page, write_levels};
use super::plain::{PlainPage, shared_bytes};
use crate::schema::number_bytes;

/// Lists of any length are cut here only if one has more numbers. The levels of short ones pack better elsewhere.
const LONG_LIST: usize = 1 << 16;

/// The lists of one array.
struct Lists {
    numbers: Bytes,
    number_bytes: usize,
    lengths: Vec<usize>,
}

/// `None` unless the arrays are vectors or have a long list, and have no null and no empty list.
pub fn list_pages(arrays: &[ArrayRef], leaf: &ColumnDescriptor) -> Option<Vec<PlainPage>> {
    let all: Vec<Lists> = arrays.iter().map(Lists::of).collect::<Option<_>>()?;
    let is_long = |lists: &Lists| lists.lengths.iter().any(|length| *length > LONG_LIST);
    if arrays.first()?.as_fixed_size_list_opt().is_none() && !all.iter().any(is_long) {
        return None;
    }
    let mut pages = Vec::new();
    all.into_iter()
        .for_each(|lists| lists.cut(leaf, &mut pages));
    Some(pages)
}

impl Lists {
    fn of(array: &ArrayRef) -> Option<Self> {
        let (items, first, lengths) = match array.data_type() {
            DataType::FixedSizeList(_, size) => (
                array.as_fixed_size_list().values(),
                0,
                vec![*size as usize; array.len()],
            ),
            DataType::List(_) => {
                let lists = array.as_list::<i32>();
                (
                    lists.values(),
                    lists.offsets()[0] as usize,
                    lists.offsets().lengths().collect(),
                )
            }
            _ => return None,
        };
        let number_bytes = number_bytes(items.data_type())?;
        if array.null_count() + items.null_count() > 0 || lengths.contains(&0) {
            return None;
        }
        let items = items.to_data();
        let numbers =
            shared_bytes(&items.buffers()[0]).slice((items.offset() + first) * number_bytes..);
        Some(Self {
            numbers,
            number_bytes,
            lengths,
        })
    }

    fn cut(mut self, leaf: &ColumnDescriptor, pages: &mut Vec<PlainPage>) {
        let (mut start, mut values) = (0, 0);
        for (row, length) in self.lengths.iter().enumerate() {
            values += length;
            if values * self.number_bytes < PAGE_BYTES && row + 1 < self.lengths.len() {
                continue;
            }
            let (lengths, mut levels) = (&self.lengths[start..=row], Vec::new());
            write_levels(
                lengths.iter().flat_map(|length| [(0, 1), (1, length - 1)]),
                &mut levels,
            );
            write_levels(
                [(leaf.max_def_level() as u8, values)].into_iter(),
                &mut levels,
            );
            pages.push(PlainPage {
                front: levels.into(),
                back: self.numbers.split_to(values * self.number_bytes),
                values: values as u32,
                rows: lengths.len() as u32,
            });
            (start, values) = (row + 1, 0);
        }
    }
}

/// `None` if a page has nulls, which show as missing values.
pub fn read(
    data_type: &DataType,
    leaf: &ColumnDescriptor,
    row_bytes: usize,
    pages: &[Page],
    rows: &[Range<usize>],
) -> Result<Option<ArrayRef>> {
    let count: usize = rows.iter().map(Range::len).sum();
    let mut bytes = MutableBuffer::with_capacity(count * row_bytes);
    for (page, wanted) in overlaps(pages, rows) {
        give_way();
        let (_, values) = page.split(leaf)?;
        if values.len() != page.rows * row_bytes {
            return Ok(None);
        }
        bytes.extend_from_slice(&values[wanted.start * row_bytes..wanted.end * row_bytes]);
    }
    let numbers = |data_type: &DataType, count| {
        ArrayData::builder(data_type.clone())
            .len(count)
            .add_buffer(bytes.into())
            .build()
    };
    let data = match data_type {
        DataType::FixedSizeList(item, size) => numbers(item.data_type(), count * *size as usize)
            .and_then(|numbers| {
                ArrayData::builder(data_type.clone())
                    .len(count)
                    .add_child_data(numbers)
                    .build()
            }),
        _ => numbers(data_type, count),
    };
    Ok(Some(make_array(data.map_err(Error::corrupt)?)))
}
