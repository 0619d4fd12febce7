//! Streams of record batches, and the sizes of batches.

use std::future::ready;

use arrow::array::{Array, AsArray, OffsetSizeTrait, RecordBatch};
use arrow::datatypes::{DataType, SchemaRef};
use futures::stream::BoxStream;
use futures::{StreamExt, stream};
use tarn_runtime::Result;

/// Rows on their way into or out of a table.
pub struct Batches {
    pub schema: SchemaRef,
    pub stream: BoxStream<'static, Result<RecordBatch>>,
}

impl Batches {
    pub fn of(batch: RecordBatch) -> Self {
        Self {
            schema: batch.schema(),
            stream: stream::once(ready(Ok(batch))).boxed(),
        }
    }
}

/// Takes from the front of `rest` as much as fits both limits, and at least one row.
pub fn take_fitting(rest: &mut RecordBatch, max_rows: usize, max_bytes: usize) -> RecordBatch {
    let mut piece = rest.slice(0, rest.num_rows().min(max_rows));
    while piece.num_rows() > 1 && batch_bytes(&piece) > max_bytes {
        piece = piece.slice(
            0,
            (piece.num_rows() * max_bytes / batch_bytes(&piece)).max(1),
        );
    }
    *rest = rest.slice(piece.num_rows(), rest.num_rows() - piece.num_rows());
    piece
}

/// The size of the values that a batch shows, which for a slice is less than the buffers that it holds.
pub fn batch_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|array| array_bytes(array)).sum()
}

pub fn array_bytes(array: &dyn Array) -> usize {
    fn list_bytes<O: OffsetSizeTrait>(offsets: &[O], items: &dyn Array) -> usize {
        let (start, end) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
        size_of_val(offsets) + array_bytes(&items.slice(start, end - start))
    }
    match array.data_type() {
        DataType::List(_) => list_bytes(
            array.as_list::<i32>().offsets(),
            array.as_list::<i32>().values(),
        ),
        DataType::LargeList(_) => list_bytes(
            array.as_list::<i64>().offsets(),
            array.as_list::<i64>().values(),
        ),
        DataType::Map(..) => list_bytes(array.as_map().offsets(), array.as_map().entries()),
        DataType::FixedSizeList(..) => array_bytes(array.as_fixed_size_list().values()),
        DataType::Struct(_) => array
            .as_struct()
            .columns()
            .iter()
            .map(|child| array_bytes(child))
            .sum(),
        _ => array
            .to_data()
            .get_slice_memory_size()
            .unwrap_or_else(|_| array.get_buffer_memory_size()),
    }
}
